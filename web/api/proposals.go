package api

import (
	"cmp"
	"context"
	"time"

	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/wire"
)

// MountProposals adds the calls that read and decide Requests.
func (a *API) MountProposals(queue *review.Queue) {
	p := proposalCalls{a, queue}
	route(a, op{pattern: "GET /api/proposals", id: "list-proposals", summary: "List proposals: pending ones oldest first, others newest first"}, p.list)
	route(a, op{pattern: "GET /api/proposals/{id}", id: "read-proposal", summary: "Read a proposal, or wait for its decision"}, p.read)
	route(a, op{pattern: "POST /api/proposals/{id}/approve", id: "approve", summary: "Approve a proposal at the digest you read"}, p.approve)
	route(a, op{pattern: "POST /api/proposals/{id}/reject", id: "reject", summary: "Reject a proposal"}, p.reject)
	route(a, op{pattern: "POST /api/proposals/decide", id: "decide-proposals", summary: "Approve and reject several proposals, in order"}, p.decide)
	route(a, op{pattern: "POST /api/proposals/{id}/withdraw", id: "withdraw", summary: "Take back a proposal of your own"}, p.withdraw)
}

type proposalCalls struct {
	*API
	queue *review.Queue
}

// OnProposal is embedded in the input of a call about one proposal.
type OnProposal struct {
	Call
	ID string `path:"id"`
}

func (o *OnProposal) proposal() (id.Proposal, error) { return pathID[id.Proposal]("proposal", o.ID) }

type listProposalsInput struct {
	Call
	Paging
	State      string `query:"state" doc:"pending, approved, rejected, withdrawn or expired. Left out, all."`
	Agent      string `query:"agent_id"`
	Session    string `query:"session"`
	Op         string `query:"op"`
	Search     string `query:"q" doc:"Words that each start a word of the summary, the session or the agent's note."`
	OverBudget bool   `query:"over_budget" doc:"Only those that nothing but a used-up budget or daily limit held back."`
}

func (p proposalCalls) list(ctx context.Context, in *listProposalsInput) (list wire.List[wire.Proposal], err error) {
	view, err := p.reader.Read(ctx, in.credential, nil)
	after, afterErr := queryID[id.Proposal]("after", in.After)
	agent, agentErr := queryID[id.Agent]("agent_id", in.Agent)
	filter := proposal.Filter{
		State: proposal.State(in.State), Agent: agent, Session: in.Session, Op: change.Op(in.Op), Search: in.Search, OverBudget: in.OverBudget,
		After: after, Limit: in.Limit,
	}
	if err := cmp.Or(err, afterErr, agentErr); err != nil {
		return list, err
	}
	requests, next, err := p.queue.List(ctx, view, filter)
	list.Items, list.Next = wire.Each(requests, func(r **gate.Request) wire.Proposal { return wire.ProposalOf(*r) }), next.String()
	return list, err
}

type readProposalInput struct {
	OnProposal
	Wait int `query:"wait" minimum:"0" maximum:"86400" doc:"Seconds to wait for a decision. One call waits 55 at most."`
}

func (p proposalCalls) read(ctx context.Context, in *readProposalInput) (wire.Proposal, error) {
	return p.after(ctx, &in.OnProposal, time.Duration(in.Wait)*time.Second, func(id.Proposal) error { return nil })
}

// after does something to a proposal and answers with it as it then stands.
func (p proposalCalls) after(ctx context.Context, in *OnProposal, wait time.Duration, do func(id.Proposal) error) (wire.Proposal, error) {
	proposalID, err := in.proposal()
	if err == nil {
		err = do(proposalID)
	}
	if err != nil {
		return wire.Proposal{}, err
	}
	request, err := p.queue.Wait(ctx, in.credential, proposalID, wait)
	if err != nil {
		return wire.Proposal{}, err
	}
	return wire.ProposalOf(request), nil
}

type approveInput struct {
	OnProposal
	Sends[wire.ApproveEdited]
}

func (p proposalCalls) approve(ctx context.Context, in *approveInput) (wire.Approved, error) {
	proposalID, err := in.proposal()
	if err != nil {
		return wire.Approved{}, err
	}
	answer, err := answered(p.gate.Approve(ctx, in.credential, gate.Approval{
		Proposal: proposalID, Digest: in.sent.Digest, Overwrite: in.sent.Overwrite, Edit: in.sent.Edit,
	}))
	approved := wire.Approved{Answer: answer, State: proposal.Pending}
	if answer.Status == policy.Applied {
		approved.State = proposal.Approved
	}
	return approved, err
}

type rejectInput struct {
	OnProposal
	Sends[wire.Reject]
}

func (p proposalCalls) reject(ctx context.Context, in *rejectInput) (wire.Proposal, error) {
	return p.after(ctx, &in.OnProposal, 0, func(proposalID id.Proposal) error { return p.gate.Reject(ctx, in.credential, proposalID, in.sent.Note) })
}

func (p proposalCalls) withdraw(ctx context.Context, in *OnProposal) (wire.Proposal, error) {
	return p.after(ctx, in, 0, func(proposalID id.Proposal) error { return p.gate.Withdraw(ctx, in.credential, proposalID) })
}

type decideProposalsInput struct {
	Call
	Sends[wire.Decisions]
}

func (p proposalCalls) decide(ctx context.Context, in *decideProposalsInput) (wire.Decided, error) {
	results, err := p.queue.DecideEach(ctx, in.credential, in.sent.Items)
	return wire.Decided{Items: results}, err
}
