package main

import (
	"context"
	"fmt"
	"net/http"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/status"
)

type orgCommand struct {
	AgentWrites  agentWritesCommand  `cmd:"" help:"Show Agent writes, or turn it on or off."`
	Verification verificationCommand `cmd:"" help:"Show Verification, or turn it on or off."`
	AgentPosting agentPostingCommand `cmd:"" help:"Show Agent posting, or set it to review, autopilot or review_only."`
}

type settingFlags struct {
	Value string `arg:"" optional:"" help:"The new value."`
	clientFlags
}

type (
	agentWritesCommand  struct{ settingFlags }
	verificationCommand struct{ settingFlags }
	agentPostingCommand struct{ settingFlags }
)

func (c *agentWritesCommand) Run(ctx context.Context) error {
	return c.run(ctx, org.Patch{AgentWrites: policy.Switch(c.Value)}, func(s *change.Settings) string { return "Agent writes: " + string(s.AgentWrites) })
}

func (c *verificationCommand) Run(ctx context.Context) error {
	return c.run(ctx, org.Patch{Verification: policy.Switch(c.Value)}, func(s *change.Settings) string { return "Verification: " + string(s.Verification) })
}

func (c *agentPostingCommand) Run(ctx context.Context) error {
	return c.run(ctx, org.Patch{AgentPosting: policy.Posting(c.Value)}, func(s *change.Settings) string { return "Agent posting: " + string(s.AgentPosting) })
}

// run sends the patch if a value was given, and prints the setting as it then stands.
func (f *settingFlags) run(ctx context.Context, patch org.Patch, show func(*change.Settings) string) error {
	server, err := f.connect()
	if err != nil {
		return err
	}
	if f.Value != "" {
		answer, err := client.Call[change.Answer](ctx, server, http.MethodPost, "/api/changes", change.With(change.OpSetSetting, patch))
		switch {
		case err != nil:
			return err
		case answer.Status != policy.Applied && f.JSON:
			return printJSON(answer)
		case answer.Status != policy.Applied:
			fmt.Printf("%s\n%s\n", answer.Message, answer.ReviewURL)
		}
	}
	caller, err := client.Get[status.Status](ctx, server, "/api/status")
	if err != nil {
		return err
	}
	settings, err := client.Get[change.Settings](ctx, server, "/api/orgs/"+caller.Org.String()+"/settings")
	switch {
	case err != nil:
		return err
	case f.JSON:
		return printJSON(settings)
	}
	fmt.Println(show(&settings))
	return nil
}
