package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/mint"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

type keyCommand struct {
	List   keyListCommand   `cmd:"" help:"List active connections with their scope and posting mode."`
	Issue  keyIssueCommand  `cmd:"" help:"Issue a key and print it, once."`
	Revoke keyRevokeCommand `cmd:"" help:"Revoke a connection and the keys that came from it."`
}

type keyListCommand struct{ clientFlags }

func (c *keyListCommand) Run(ctx context.Context) error {
	server, err := c.connect()
	if err != nil {
		return err
	}
	var all wire.Connections
	for more := true; more; more = all.Next != "" {
		page, err := client.Get[wire.Connections](ctx, server, "/api/tokens?limit=200&after="+all.Next)
		if err != nil {
			return err
		}
		page.Connections = append(all.Connections, page.Connections...)
		all = page
	}
	if c.JSON {
		return printJSON(all)
	}
	rows := [][]string{{"ID", "AGENT", "FOR", "KIND", "SCOPE", "EFFECTIVE", "POSTING", "LAST USED"}}
	for _, k := range all.Connections {
		posting, used := string(k.PostingMode), "never"
		if k.Kind == change.OAuth && k.SessionAutopilot {
			posting = "per call"
		}
		if k.LastUsedAt != nil {
			used = k.LastUsedAt.UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{k.ID.String(), k.Agent, k.Person, string(k.Kind), string(k.Scope), string(k.EffectiveScope), posting, used})
	}
	return printTable(rows)
}

type keyIssueCommand struct {
	Agent       string           `arg:"" help:"The agent's name. It is created if it is new."`
	Scope       policy.Scope     `default:"propose" help:"read, propose or write."`
	WriteMode   policy.WriteMode `help:"normal, creates_only or ask_first. Left out, the agent keeps its mode."`
	PostingMode policy.Posting   `default:"review" help:"review or autopilot. It cannot be changed later."`
	Untrusted   bool             `help:"Make every change by this key wait."`
	clientFlags
}

func (c *keyIssueCommand) Run(ctx context.Context) error {
	request := mint.Request{Agent: c.Agent, Scope: c.Scope, WriteMode: c.WriteMode, PostingMode: c.PostingMode, Untrusted: c.Untrusted}
	return call(ctx, c.clientFlags, http.MethodPost, "/api/tokens", request, func(key mint.Key) error {
		fmt.Fprintf(os.Stderr, "Issued key %s. This is the only time it is shown:\n", key.ID)
		return printLine(key.Token)
	})
}

type keyRevokeCommand struct {
	ID string `arg:"" help:"The connection's id, from key list."`
	clientFlags
}

func (c *keyRevokeCommand) Run(ctx context.Context) error {
	return call(ctx, c.clientFlags, http.MethodDelete, "/api/tokens/"+url.PathEscape(c.ID), client.None{}, func(revoked wire.Connection) error {
		return printLine("Revoked a connection of " + revoked.Agent + ".")
	})
}
