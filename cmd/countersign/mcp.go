package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"countersign/internal/bridge"
	"countersign/internal/change"
	"countersign/internal/policy"
)

const postingVariable = "COUNTERSIGN_AGENT_POSTING"

type mcpCommand struct {
	Credential string `type:"path" placeholder:"FILE" help:"A credential that countersign connect saved. Without it, the key in COUNTERSIGN_TOKEN is used."`
	Review     bool   `xor:"posting" help:"Make every posting wait for an approval. Also COUNTERSIGN_AGENT_POSTING=review."`
	Autopilot  bool   `xor:"posting" help:"Ask to post without approval. Also COUNTERSIGN_AGENT_POSTING=autopilot."`
	clientFlags
}

func (c *mcpCommand) Run(ctx context.Context) (err error) {
	b := bridge.Bridge{Source: bridge.Stored(c.Credential)}
	if b.Posting, err = c.posting(); err != nil {
		return err
	}
	if c.Credential == "" {
		server, err := c.connect()
		if errors.Is(err, errNoToken) {
			return errors.New("no credential: run countersign connect, or set COUNTERSIGN_TOKEN to a key")
		}
		if err != nil {
			return err
		}
		b.Source = bridge.Fixed(server)
	}
	current, err := b.Status(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Connected as %s.\n%s\n%s\n", current.AgentName, current.Message, current.Posting)
	ended := make(chan error, 1)
	go func() { ended <- b.Relay(ctx, os.Stdin, os.Stdout) }()
	select {
	case err = <-ended:
	case <-ctx.Done(): // nothing interrupts a read of standard input
	}
	return err
}

func (c *mcpCommand) posting() (policy.Choice, error) {
	choice := policy.Choice(strings.TrimSpace(os.Getenv(postingVariable)))
	switch {
	case c.Review:
		choice = policy.ChoseReview
	case c.Autopilot:
		choice = policy.ChoseAutopilot
	}
	err := change.Settle(postingVariable, &choice, []policy.Choice{policy.ChoseReview, policy.ChoseAutopilot})
	return choice, err
}
