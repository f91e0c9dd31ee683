package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/review"
	"countersign/internal/wire"
)

type proposalArgs struct {
	ID       id.Proposal `json:"proposal_id"`
	Wait     int         `json:"wait"`
	Withdraw bool        `json:"withdraw"`
}

func (d *Door) proposal(ctx context.Context, credential access.Credential, args *proposalArgs) (*sdk.CallToolResult, error) {
	if args.ID.IsZero() {
		return nil, fault.Invalid("proposal_id", "proposal_id is required.")
	}
	if args.Withdraw {
		if err := d.Gate.Withdraw(ctx, credential, args.ID); err != nil {
			return nil, err
		}
	}
	request, err := d.Queue.Wait(ctx, credential, args.ID, time.Duration(min(args.Wait, int(review.MaxWait.Seconds())))*time.Second)
	if err != nil {
		return nil, err
	}
	// The agent knows what it sent, unless a reviewer edited it.
	out := wire.ProposalOf(request)
	if out.Preview = nil; !out.Edited {
		out.Change = nil
	}
	return result(out), nil
}
