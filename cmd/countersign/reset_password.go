package main

import (
	"context"
	"fmt"
	"log/slog"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/gate"
	"countersign/internal/mint"
	"countersign/internal/policy"
)

type resetPasswordCommand struct {
	Email           string `required:"" help:"The account's email. The new password comes from COUNTERSIGN_PASSWORD or a prompt."`
	KeepConnections bool   `help:"Leave its agents connected. Use this only if nobody else had the password."`
	databaseFlags
}

func (c *resetPasswordCommand) Run(ctx context.Context) error {
	if _, err := c.locateExisting(); err != nil {
		return err
	}
	password, err := readPassword()
	if err != nil {
		return err
	}
	return c.use(ctx, func(db *database) error {
		person, err := account.NewStore(db.People).SetPassword(ctx, c.Email, password)
		if err != nil {
			return err
		}
		reader := access.NewReader(db.DB, policy.PolicyReview)
		if err := mint.New(reader, gate.New(reader, nil, "", slog.Default())).RevokeAll(ctx, person.ID, c.KeepConnections); err != nil {
			return fmt.Errorf("the password is set, but some tokens may still work, so run this again: %w", err)
		}
		connections := "and so are its agents' connections"
		if c.KeepConnections {
			connections = "and its agents stay connected"
		}
		fmt.Printf("%s has the new password, and is signed out everywhere.\nIts personal tokens and open invitations are revoked, %s.\n", person.Email, connections)
		return nil
	})
}
