package api

import (
	"context"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

// MountChanges adds the calls that ask for a change.
func (a *API) MountChanges() {
	route(a, op{pattern: "POST /api/changes", id: "change", summary: "Ask for a change: 200 applied, 202 proposed or 403 refused"}, a.change)
	route(a, op{pattern: "POST /api/approvals", id: "approve-draft", summary: "Approve a draft, as it stands, for posting"}, a.approveDraft)
}

type changeInput struct {
	Call
	Sends[change.Change]
	Rehearse       bool   `query:"rehearse" doc:"Give the preview and the decision, and keep nothing."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"For 24 hours, a repeat of the same request gets the first answer."`
}

func (a *API) change(ctx context.Context, in *changeInput) (wire.Answer, error) {
	return answered(a.gate.Apply(ctx, in.credential, in.sent, gate.Options{IdempotencyKey: in.IdempotencyKey, Rehearse: in.Rehearse}))
}

// answered sends a refusal as a problem.
func answered(answer change.Answer, err error) (wire.Answer, error) {
	if err == nil && answer.Status == policy.Refused {
		err = &answerError{wire.AnswerOf(answer)}
	}
	return wire.AnswerOf(answer), err
}

type draft struct {
	Path string `json:"path"`
	SHA  string `json:"sha"`
}

type approveDraftInput struct {
	Call
	Sends[draft]
}

func (a *API) approveDraft(ctx context.Context, in *approveDraftInput) (wire.Answer, error) {
	if in.sent.SHA == "" {
		return wire.Answer{}, fault.Invalid("sha", "sha is required: that of the version you read.")
	}
	return answered(a.gate.Apply(ctx, in.credential,
		change.Change{Op: change.OpApproveDraft, Path: in.sent.Path, ExpectedSHA: in.sent.SHA}, gate.Options{}))
}
