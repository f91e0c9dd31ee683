package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"countersign/internal/client"
	"countersign/internal/proposal"
	"countersign/internal/wire"
	"countersign/views"
)

type reviewCommand struct {
	List    reviewListCommand    `cmd:"" help:"List Requests."`
	Show    reviewShowCommand    `cmd:"" help:"Show a Request's whole change, and its digest."`
	Approve reviewApproveCommand `cmd:"" help:"Approve a Request at the digest that you read."`
	Reject  reviewRejectCommand  `cmd:"" help:"Reject a Request."`
}

type reviewListCommand struct {
	State  string `default:"pending" help:"pending, approved, rejected, withdrawn or expired."`
	Agent  string `help:"Only those of the agent with this id."`
	Search string `help:"Words to find in paths, tools and agents' notes."`
	Limit  int    `default:"50" help:"How many to list, up to 200."`
	After  string `help:"The id that the page before ended with."`
	clientFlags
}

func (c *reviewListCommand) Run(ctx context.Context) error {
	query := url.Values{"state": {c.State}, "agent_id": {c.Agent}, "q": {c.Search}, "limit": {fmt.Sprint(c.Limit)}, "after": {c.After}}
	return call(ctx, c.clientFlags, http.MethodGet, "/api/proposals?"+query.Encode(), client.None{}, func(list wire.List[wire.Proposal]) error {
		if len(list.Items) == 0 && list.Next == "" {
			return printLine("No Requests.")
		}
		rows := [][]string{{"ID", "ASKED", "BECAUSE", "AGENT", "WANTS TO"}}
		for _, p := range list.Items {
			rows = append(rows, []string{
				p.ID.String(), p.CreatedAt.UTC().Format(time.RFC3339), string(p.Because), views.TerminalText(p.Agent), views.TerminalText(p.Summary),
			})
		}
		err := printTable(rows)
		if list.Next != "" {
			fmt.Printf("There are more: add --after %s\n", list.Next)
		}
		return err
	})
}

type reviewShowCommand struct {
	ID string `arg:"" help:"The Request's id, from review list."`
	clientFlags
}

func (c *reviewShowCommand) Run(ctx context.Context) error {
	return call(ctx, c.clientFlags, http.MethodGet, "/api/proposals/"+url.PathEscape(c.ID), client.None{}, func(p wire.Proposal) error {
		_, err := fmt.Print(views.TerminalRequest(&p))
		if p.State == proposal.Pending && p.Obstacle == "" {
			fmt.Printf("\nTo approve: countersign review approve %s --digest %s", p.ID, p.Digest)
			if p.NeedsOverwrite {
				fmt.Print(" --overwrite")
			}
			fmt.Println()
		}
		return err
	})
}

type reviewApproveCommand struct {
	ID        string `arg:"" help:"The Request's id."`
	Digest    string `required:"" help:"The digest from review show. If the Request or its target has changed since, nothing is applied."`
	Overwrite bool   `help:"Approve although it loses changes that the agent had not seen."`
	clientFlags
}

func (c *reviewApproveCommand) Run(ctx context.Context) error {
	approval := wire.Approve{Digest: c.Digest, Overwrite: c.Overwrite}
	return call(ctx, c.clientFlags, http.MethodPost, "/api/proposals/"+url.PathEscape(c.ID)+"/approve", approval, func(approved wire.Approved) error {
		if approved.State == proposal.Pending {
			return printLine(approved.Message)
		}
		return printLine("Approved.")
	})
}

type reviewRejectCommand struct {
	ID   string `arg:"" help:"The Request's id."`
	Note string `help:"A note for the agent."`
	clientFlags
}

func (c *reviewRejectCommand) Run(ctx context.Context) error {
	return call(ctx, c.clientFlags, http.MethodPost, "/api/proposals/"+url.PathEscape(c.ID)+"/reject", wire.Reject{Note: c.Note}, func(wire.Proposal) error {
		return printLine("Rejected.")
	})
}
