package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/activity"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/seal"
	"countersign/internal/wire"
)

// EventFilter is embedded in the input of the calls that read the trail.
type EventFilter struct {
	Action   string    `query:"action"`
	Outcome  string    `query:"outcome" doc:"applied, proposed or refused."`
	Because  string    `query:"because"`
	Target   string    `query:"target" doc:"A part of the target, in any case."`
	Agent    string    `query:"agent_id"`
	Account  string    `query:"account_id" doc:"The person who acted, or whom the agent acted for."`
	Proposal string    `query:"proposal_id"`
	Record   string    `query:"record_id"`
	Since    time.Time `query:"since"`
	Until    time.Time `query:"until"`
}

func (in *EventFilter) parse() (audit.Filter, error) {
	agent, agentErr := queryID[id.Agent]("agent_id", in.Agent)
	account, accountErr := queryID[id.Account]("account_id", in.Account)
	proposal, proposalErr := queryID[id.Proposal]("proposal_id", in.Proposal)
	record, recordErr := queryID[id.Record]("record_id", in.Record)
	filter := audit.Filter{
		Action: change.Action(in.Action), Outcome: policy.Outcome(in.Outcome), Because: policy.Because(in.Because), Target: in.Target,
		Agent: agent, Account: account, Proposal: proposal, Record: record, Since: in.Since, Until: in.Until,
	}
	err := cmp.Or(agentErr, accountErr, proposalErr, recordErr, activity.Check(&filter))
	return filter, err
}

type auditInput struct {
	Call
	Paging
	EventFilter
}

type auditExportInput struct {
	Call
	EventFilter
	Format string `query:"format" doc:"jsonl, the default, or csv."`
}

// MountAudit adds the calls that read and export the trail.
func (a *API) MountAudit(trail *activity.Trail) {
	route(a, op{pattern: "GET /api/audit", id: "list-events", summary: "Read the trail, newest first"},
		func(ctx context.Context, in *auditInput) (wire.List[wire.Event], error) {
			view, err := a.reader.Read(ctx, in.credential, nil)
			after, afterErr := queryID[id.Event]("after", in.After)
			filter, filterErr := in.parse()
			if err := cmp.Or(err, afterErr, filterErr); err != nil {
				return wire.List[wire.Event]{}, err
			}
			filter.Before, filter.Limit = after, in.Limit
			entries, next, err := trail.List(ctx, view, filter)
			return wire.List[wire.Event]{Items: wire.Each(entries, wire.EventOf), Next: next.String()}, err
		})
	route(a, op{pattern: "GET /api/audit/export", id: "export-events", summary: "Stream the trail as JSON Lines or CSV, newest first"},
		func(ctx context.Context, in *auditExportInput) (func(huma.Context), error) {
			view, err := a.reader.Read(ctx, in.credential, nil)
			filter, filterErr := in.parse()
			format, formatErr := wire.ParseEventFormat(in.Format)
			return a.streamTrail(format, func(w io.Writer) error {
				return format.Write(w, func(use func(*audit.Entry) error) error { return trail.Each(ctx, view, filter, use) })
			}), cmp.Or(err, filterErr, formatErr)
		})
}

// MountSeal adds the calls of the sealed trail.
func (a *API) MountSeal(sealer *seal.Sealer) {
	type input struct{ Call }
	route(a, op{pattern: "GET /api/audit/checkpoint", id: "get-checkpoint", summary: "Get a signed checkpoint of the trail as it stands"},
		func(ctx context.Context, in *input) (*seal.Checkpoint, error) {
			view, err := a.reader.Read(ctx, in.credential, nil)
			if err != nil {
				return nil, err
			}
			return sealer.Checkpoint(ctx, view)
		})
	route(a, op{pattern: "GET /api/audit/sealed", id: "export-sealed", summary: "Stream the sealed trail, for countersign audit verify"},
		func(ctx context.Context, in *input) (func(huma.Context), error) {
			view, err := a.reader.Read(ctx, in.credential, nil)
			if err != nil {
				return nil, err
			}
			upTo, err := sealer.CountedCheckpoint(ctx, view)
			return a.streamTrail(wire.JSONLines, func(w io.Writer) error { return sealer.Export(ctx, upTo, w) }), err
		})
}

// streamTrail breaks the connection if write fails, so that no client takes half an export for the whole.
func (a *API) streamTrail(format wire.EventFormat, write func(io.Writer) error) func(huma.Context) {
	return func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", format.ContentType())
		if err := write(ctx.BodyWriter()); err != nil {
			if ctx.Context().Err() == nil {
				a.log.ErrorContext(ctx.Context(), "export failed", "operation", ctx.Operation().OperationID, "error", err)
			}
			panic(http.ErrAbortHandler)
		}
	}
}
