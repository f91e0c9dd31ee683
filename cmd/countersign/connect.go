package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"countersign/internal/bridge"
	"countersign/internal/change"
	"countersign/internal/clientconfig"
	"countersign/internal/policy"
	"countersign/internal/status"
)

type connectCommand struct {
	Client    string           `arg:"" help:"claude-code, cursor, vscode or codex."`
	Scope     policy.Scope     `help:"Ask for read, propose or write, and skip the question."`
	WriteMode policy.WriteMode `help:"Ask for normal, creates_only or ask_first."`
	Agent     string           `help:"The agent's name. The default is the client's."`
	Name      string           `default:"countersign" help:"The entry's name in the client. Give each org or server its own."`
	Config    string           `type:"path" xor:"where" placeholder:"FILE" help:"The client's configuration file, if it is not the usual one."`
	Print     bool             `xor:"where" help:"Print the configuration, and leave the client's file alone."`
	NoBrowser bool             `help:"Show the link without opening it."`
	clientFlags
}

// connected is what the command did.
type connected struct {
	status.Status
	Credential    string `json:"credential"`
	Config        string `json:"config,omitempty"`
	Configuration string `json:"configuration"`
}

var entryName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

func (c *connectCommand) check() (err error) {
	if c.URL, err = c.serverURL(); err != nil {
		return err
	}
	if !entryName.MatchString(c.Name) {
		return errors.New("--name takes up to 40 letters, digits, hyphens and underscores")
	}
	c.Client, err = change.OneOf("the client", c.Client, slices.Sorted(maps.Keys(clientconfig.Clients)))
	return cmp.Or(err, change.Settle("--scope", &c.Scope, policy.Scopes), change.Settle("--write-mode", &c.WriteMode, policy.WriteModes))
}

func (c *connectCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	client := clientconfig.Clients[c.Client]
	entry, done, err := c.plan(client)
	if err != nil {
		return err
	}
	computer, _ := os.Hostname() // the page does without it
	request := bridge.Request{Agent: cmp.Or(c.Agent, client.Label), Computer: computer, Scope: c.Scope, WriteMode: c.WriteMode}
	if request.Scope == "" {
		if err := askHowChangesLand(ctx, &request); err != nil {
			return err
		}
	}
	credential, err := bridge.Authorize(ctx, c.URL, request, func(code, page string) {
		fmt.Fprintf(os.Stderr, "\nOpen this page, check that it shows the code %s, and choose Allow:\n\n  %s\n\n", code, page)
		if request.Scope == policy.ScopeWrite {
			fmt.Fprintf(os.Stderr, "The page never preselects writing, so choose %q there.\n\n", request.Scope.Label())
		}
		if !c.NoBrowser {
			openInBrowser(page)
		}
	})
	if err != nil {
		return err
	}
	if _, err := os.Stat(done.Credential); err == nil {
		fmt.Fprintln(os.Stderr, "This replaces an earlier credential. Its connection stays on the Connect page until you revoke it.")
	}
	if err := credential.Save(done.Credential); err != nil {
		return err
	}
	if !c.Print {
		if err := client.Install(done.Config, entry); err != nil {
			return fmt.Errorf("%w\nThe credential is saved, so add this yourself:\n%s", err, done.Configuration)
		}
	}
	if done.Status, err = (&bridge.Bridge{Source: bridge.Stored(done.Credential)}).Status(ctx); err != nil {
		return err
	}
	return c.report(client, &done)
}

// plan finds where everything goes, and fails before anybody is sent to the browser if the client's file cannot take it.
func (c *connectCommand) plan(client clientconfig.Client) (entry clientconfig.Server, done connected, err error) {
	directory, err := os.UserConfigDir()
	if err != nil {
		return entry, done, err
	}
	// The path it was started by outlasts an upgrade, where the file behind a link may not.
	self, err := exec.LookPath(os.Args[0])
	if err == nil {
		self, err = filepath.Abs(self)
	}
	if err != nil {
		return entry, done, err
	}
	done.Credential = filepath.Join(directory, "countersign", "credentials", c.Client+"."+c.Name+".json")
	entry = clientconfig.Server{Name: c.Name, Command: self, Args: []string{"mcp", "--credential", done.Credential}}
	if done.Configuration, err = client.With("", entry); err != nil || c.Print {
		return entry, done, err
	}
	usual, err := client.Path()
	if done.Config = cmp.Or(c.Config, usual); err == nil {
		_, err = client.Edited(done.Config, entry)
	}
	if err != nil {
		err = fmt.Errorf("%w. Correct that, or use --print", err)
	}
	return entry, done, err
}

func (c *connectCommand) report(client clientconfig.Client, done *connected) error {
	if c.JSON {
		return printJSON(done)
	}
	fmt.Fprintf(os.Stderr, "%s is connected.\n%s\n\nIts credential is in %s.\n", done.AgentName, done.Message, done.Credential)
	if c.Print {
		fmt.Fprintf(os.Stderr, "Add this to the configuration of %s:\n\n", client.Label)
		fmt.Print(done.Configuration)
	} else {
		fmt.Fprintf(os.Stderr, "Added %s to %s. Restart %s to use it.\n", c.Name, done.Config, client.Label)
	}
	return nil
}
