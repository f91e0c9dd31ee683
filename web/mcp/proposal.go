package mcp

import (
	"context"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/change"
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
		return nil, d.unlessStranger(ctx, fault.Invalid("proposal_id", "proposal_id is required."))
	}
	if args.Withdraw {
		if err := d.Gate.Withdraw(ctx, credential, args.ID); err != nil {
			return nil, err
		}
	}
	deadline := time.Now().Add(time.Duration(min(max(args.Wait, 0), int(review.MaxWait.Seconds()))) * time.Second)
	request, err := d.Queue.Wait(ctx, credential, args.ID, time.Until(deadline))
	if err == nil && request.Op == change.OpCall && request.Execution != nil {
		request.Execution, err = d.gateway.Await(ctx, credential, request.Execution, time.Until(deadline))
	}
	if err != nil {
		return nil, err
	}
	// The agent knows what it sent, unless a reviewer edited it.
	out := wire.ProposalOf(request)
	if out.Preview = nil; !out.Edited {
		out.Change = nil
	}
	answer := result(out)
	if out.Execution != nil && out.Execution.Result != nil {
		// A model reads the tool's own content, images too, better than the same inside JSON.
		called := toolResult(request.Execution)
		out.Execution.Result = nil
		answer.Content = slices.Concat(result(out).Content, called.Content)
	}
	return answer, nil
}
