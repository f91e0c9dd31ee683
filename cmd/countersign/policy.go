package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/fault"
	"countersign/internal/policyfile"
	"countersign/internal/replay"
	"countersign/internal/wire"
	"countersign/views"
)

type policyCommand struct {
	Export policyExportCommand `cmd:"" help:"Print the org's settings, folders, agents and rules as YAML."`
	Diff   policyDiffCommand   `cmd:"" help:"Show what a file would change, and what that would have done to the last 30 days."`
	Apply  policyApplyCommand  `cmd:"" help:"Apply a file: all of it, or none."`
}

type policyExportCommand struct{ clientFlags }

func (c *policyExportCommand) Run(ctx context.Context) error {
	return call(ctx, c.clientFlags, http.MethodGet, "/api/policy", client.None{}, func(file wire.PolicyFile) error {
		_, err := fmt.Print(file.YAML)
		return err
	})
}

type policyFileFlags struct {
	File *os.File `arg:"" help:"The policy file, or - for standard input."`
	clientFlags
}

type (
	policyDiffCommand  struct{ policyFileFlags }
	policyApplyCommand struct{ policyFileFlags }
)

func (c *policyDiffCommand) Run(ctx context.Context) error {
	return c.send(ctx, http.MethodPost, "/api/policy/diff", func(diff *wire.PolicyDiff) { printReplay(diff.Replay) })
}

func (c *policyApplyCommand) Run(ctx context.Context) error {
	return c.send(ctx, http.MethodPut, "/api/policy", func(*wire.PolicyDiff) { fmt.Println("Applied.") })
}

// send prints the file's changes and, if there are any, has conclude say the rest.
func (f *policyFileFlags) send(ctx context.Context, method, path string, conclude func(*wire.PolicyDiff)) error {
	server, err := f.connect()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(savedText(f.File), change.MaxRequest))
	if err == nil {
		err = policyfile.CheckText(string(text))
	}
	var diff wire.PolicyDiff
	if err == nil {
		diff, err = client.Call[wire.PolicyDiff](ctx, server, method, path, wire.PolicyFile{YAML: string(text)})
	}
	switch problem, ok := fault.As(err); {
	case ok && problem.Field == "yaml":
		return fmt.Errorf("%s: %s Nothing was changed", f.File.Name(), views.TerminalText(problem.Message))
	case err != nil:
		return err
	case f.JSON:
		return printJSON(diff)
	case len(diff.Changes) == 0:
		fmt.Println("No changes: the org's policy is as the file has it.")
		return nil
	}
	for _, step := range diff.Changes {
		fmt.Println(views.TerminalText(step.Says))
	}
	fmt.Println()
	conclude(&diff)
	return nil
}

func printReplay(report *replay.Report) {
	fmt.Println(report.Summary())
	for _, shift := range report.Shifts {
		fmt.Println("  " + strings.TrimSuffix(shift.Sentence()+", "+shift.RejectedSentence(), ", ") + ".")
	}
	fmt.Println("\nWhat replay cannot know:\n  " + strings.Join(replay.Unknowns, "\n  "))
}
