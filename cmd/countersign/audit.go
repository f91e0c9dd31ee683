package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/client"
	"countersign/internal/seal"
)

type auditCommand struct {
	Checkpoint auditCheckpointCommand `cmd:"" help:"Print a signed checkpoint of the trail, to keep outside the database."`
	Export     auditExportCommand     `cmd:"" help:"Print the trail."`
	Verify     auditVerifyCommand     `cmd:"" help:"Check an export against a saved checkpoint, with no server."`
}

type auditCheckpointCommand struct{ clientFlags }

func (c *auditCheckpointCommand) Run(ctx context.Context) error {
	return call(ctx, c.clientFlags, http.MethodGet, "/api/audit/checkpoint", client.None{}, func(checkpoint seal.Checkpoint) error {
		_, err := fmt.Print(checkpoint.Signed)
		return err
	})
}

type auditExportCommand struct {
	Format string `enum:"sealed,jsonl,csv" default:"sealed" help:"sealed is what verify checks; jsonl and csv have names and are for reading."`
	clientFlags
}

func (c *auditExportCommand) Run(ctx context.Context) error {
	server, err := c.connect()
	if err != nil {
		return err
	}
	path := "/api/audit/export?format=" + c.Format
	if c.Format == "sealed" {
		path = "/api/audit/sealed"
	}
	server.HTTP.Timeout = 0 // a long trail takes as long as it takes
	response, err := server.Do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

type auditVerifyCommand struct {
	Export     *os.File `arg:"" help:"What audit export printed, or - for standard input."`
	Checkpoint *os.File `required:"" help:"What audit checkpoint printed earlier."`
	Key        string   `help:"The public key that must have signed the checkpoint."`
	JSON       bool     `help:"Print JSON."`
}

type verification struct {
	Intact bool              `json:"intact"`
	Events int64             `json:"events,omitzero"`
	Broken *seal.BrokenError `json:"first_bad,omitzero"`
}

func (c *auditVerifyCommand) Run() error {
	text, err := io.ReadAll(io.LimitReader(savedText(c.Checkpoint), 1<<16))
	if err != nil {
		return err
	}
	saved, err := seal.OpenSaved(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", c.Checkpoint.Name(), err)
	case c.Key != "" && strings.TrimSpace(c.Key) != saved.Key:
		return fmt.Errorf("%s was signed by another key, %s", c.Checkpoint.Name(), saved.Key)
	}
	events, err := seal.Verify(savedText(c.Export), saved)
	broken, _ := errors.AsType[*seal.BrokenError](err)
	switch {
	case c.JSON && (err == nil || broken != nil):
		return errors.Join(err, printJSON(verification{Intact: err == nil, Events: events, Broken: broken}))
	case err != nil:
		return err
	}
	fmt.Printf("Intact: %d events. The first %d are as the checkpoint of %s has them.\nKey: %s\n",
		events, saved.Size, saved.At.Format("2 January 2006, 15:04 UTC"), saved.Key)
	return nil
}

// savedText reads a file as UTF-8, or as its byte order mark says: PowerShell redirects output as UTF-16.
func savedText(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}
