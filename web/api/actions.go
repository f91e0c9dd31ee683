package api

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/action"
	"countersign/internal/change"
	"countersign/internal/claim"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/wire"
)

// MountActions adds the calls that register actions, claim an approved one and report its outcome.
func (a *API) MountActions(desk *claim.Desk) {
	c := actionCalls{a, desk}
	route(a, op{pattern: "GET /api/actions", id: "list-actions", summary: "List registered actions by name"}, c.list)
	route(a, op{pattern: "PUT /api/actions/{name...}", id: "register-action", summary: "Register an action's effect, and list all"}, c.register)
	route(a, op{pattern: "DELETE /api/actions/{name...}", id: "unregister-action", summary: "Make an action always ask again, and list the rest"}, c.unregister)
	route(a, op{pattern: "POST /api/proposals/{id}/claim", id: "claim", summary: "Get an approved action's payload: once, and 409 after that"}, c.claim)
	route(a, op{pattern: "POST /api/proposals/{id}/outcome", id: "report-outcome", summary: "Report how a claimed action ended"}, c.report)
}

type actionCalls struct {
	*API
	desk *claim.Desk
}

type listActionsInput struct{ Call }

func (c actionCalls) list(ctx context.Context, in *listActionsInput) (list wire.List[action.Registered], err error) {
	_, err = c.reader.Read(ctx, in.credential, func(b *change.Batch) { action.QueueList(b, in.credential.Org, &list.Items) })
	return list, err
}

// OnAction is embedded in the input of a call about one action.
type OnAction struct {
	Call
	Name string `path:"name"`
}

type actionEffect struct {
	Effect action.Effect `json:"effect" enum:"create,edit,final,destructive"`
}

type registerActionInput struct {
	OnAction
	Sends[actionEffect]
}

func (c actionCalls) register(ctx context.Context, in *registerActionInput) (wire.List[action.Registered], error) {
	return c.set(ctx, in.Call, action.Patch{Name: in.Name, Effect: in.sent.Effect})
}

func (c actionCalls) unregister(ctx context.Context, in *OnAction) (wire.List[action.Registered], error) {
	return c.set(ctx, in.Call, action.Patch{Name: in.Name, Remove: true})
}

func (c actionCalls) set(ctx context.Context, call Call, patch action.Patch) (list wire.List[action.Registered], err error) {
	if err := c.apply(ctx, &call, change.With(action.OpSet, patch)); err != nil {
		return list, err
	}
	return c.list(ctx, &listActionsInput{call})
}

type claimedAction struct {
	Action  string         `json:"action"`
	Payload jsontext.Value `json:"payload" doc:"As approved, which a reviewer may have edited. Carry out this one."`
}

func (c actionCalls) claim(ctx context.Context, in *OnProposal) (claimedAction, error) {
	proposalID, err := in.proposal()
	if err != nil {
		return claimedAction{}, err
	}
	claimed, err := c.desk.Claim(ctx, in.credential, proposalID)
	if err != nil {
		return claimedAction{}, err
	}
	return claimedAction{Action: claimed.Target, Payload: claimed.Input}, nil
}

type actionReport struct {
	Succeeded *bool  `json:"succeeded"`
	Detail    string `json:"detail,omitempty" doc:"For the reviewer, at most 4,000 bytes."`
}

type reportActionInput struct {
	OnProposal
	Sends[actionReport]
}

type reportedAction struct {
	State  execution.State `json:"state" enum:"succeeded,failed"`
	Detail string          `json:"detail,omitempty"`
}

func (c actionCalls) report(ctx context.Context, in *reportActionInput) (reportedAction, error) {
	proposalID, err := in.proposal()
	if err != nil {
		return reportedAction{}, err
	}
	if in.sent.Succeeded == nil {
		return reportedAction{}, fault.Invalid("succeeded", "succeeded is required: true or false.")
	}
	outcome, err := c.desk.Report(ctx, in.credential, proposalID, *in.sent.Succeeded, in.sent.Detail)
	return reportedAction{State: outcome.State, Detail: outcome.Detail}, err
}
