package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"countersign/internal/account"
	"countersign/internal/demo"
	"countersign/internal/postgres"
)

type demoCommand struct{ serverFlags }

func (c *demoCommand) Run(ctx context.Context) (err error) {
	dataDir, err := os.MkdirTemp("", "countersign-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	cluster, err := postgres.StartTemporary(ctx, postgres.Durable, os.Stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	return c.serve(ctx, databaseFlags{DatabaseURL: cluster.URL(), DataDir: dataDir}, func(a *app) error {
		details := account.Details{Email: "owner@example.com", Name: "Demo owner", Password: rand.Text()}
		owner, err := a.accounts.Create(ctx, details)
		if err != nil {
			return err
		}
		if err := demo.Fill(ctx, a.reader, a.gate, a.minter, owner.ID); err != nil {
			return fmt.Errorf("fill the sample org: %w", err)
		}
		fmt.Printf("This is a demo: its data is gone when it stops. Sign in with\n\n  email     %s\n  password  %s\n\n", details.Email, details.Password)
		return nil
	})
}
