package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"golang.org/x/term"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/mint"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/setup"
)

const bootstrapTokenDays = 30

type adminCommand struct {
	Bootstrap     bootstrapCommand     `cmd:"" help:"Create an account if it is new, and an org that it owns. Prints the org's id and a personal token."`
	Backup        backupCommand        `cmd:"" help:"Write the database and the secret key to a file. Servers can keep running."`
	Restore       restoreCommand       `cmd:"" help:"Fill an empty database and data directory from a backup."`
	ResetPassword resetPasswordCommand `cmd:"" help:"Set an account's password, and end its sessions, personal tokens, invitations and agents' connections."`
}

type bootstrapCommand struct {
	Email       string        `required:"" help:"The owner's email. The password comes from COUNTERSIGN_PASSWORD or a prompt."`
	Org         string        `required:"" help:"The org's name."`
	AgentWrites policy.Switch `default:"off" enum:"off,on" help:"Whether agents may write directly: off or on."`
	databaseFlags
}

func (c *bootstrapCommand) Run(ctx context.Context) error {
	details := org.New{Name: c.Org, AgentWrites: c.AgentWrites}
	if err := details.Check(); err != nil {
		return fmt.Errorf("--org: %w", err)
	}
	password, err := readPassword()
	if err != nil {
		return err
	}
	return c.use(ctx, func(db *database) error {
		owner, err := account.NewStore(db.People).Ensure(ctx, account.Details{Email: c.Email, Password: password})
		if err != nil {
			return err
		}
		var out struct {
			Org   id.Org `json:"org_id"`
			Token string `json:"token"`
		}
		reader := access.NewReader(db.DB, policy.PolicyReview)
		if out.Org, err = setup.CreateOrg(ctx, reader, owner.ID, details); err != nil {
			return err
		}
		minter := mint.New(reader, gate.New(reader, nil, "", slog.Default()))
		if out.Token, err = minter.PersonalToken(ctx, out.Org, owner, "admin bootstrap", bootstrapTokenDays); err != nil {
			return err
		}
		return printJSON(out)
	})
}

func readPassword() (string, error) {
	if password := os.Getenv("COUNTERSIGN_PASSWORD"); password != "" {
		return password, nil
	}
	terminal := int(os.Stdin.Fd())
	if !term.IsTerminal(terminal) {
		return "", errors.New("set COUNTERSIGN_PASSWORD, or run this in a terminal to be asked for the password")
	}
	// In raw mode Ctrl-C ends the prompt. As a signal it would only cancel a context.
	before, err := term.MakeRaw(terminal)
	if err != nil {
		return "", err
	}
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword("Password: ")
	if errors.Is(err, io.EOF) {
		err = errors.New("no password was given")
	}
	return password, errors.Join(err, term.Restore(terminal, before))
}
