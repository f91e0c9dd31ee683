package api

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/kind"
	"countersign/internal/wire"
)

// MountKinds adds the calls about kinds of record.
func (a *API) MountKinds() {
	route(a, op{pattern: "GET /api/kinds", id: "list-kinds", summary: "List the kinds of record, by name"}, a.listKinds)
	route(a, op{pattern: "GET /api/kinds/{name}", id: "read-kind", summary: "Read a kind"}, a.readKind)
	route(a, op{pattern: "PUT /api/kinds/{name}", id: "define-kind", waits: true, summary: "Define a kind, or alter one"}, a.defineKind)
}

// OnKind is embedded in the input of a call about one kind.
type OnKind struct {
	Call
	Name string `path:"name"`
}

func (a *API) listKinds(ctx context.Context, in *Call) (list wire.List[kind.Kind], err error) {
	_, err = a.reader.Read(ctx, in.credential, func(b *change.Batch) { kind.QueueList(b, in.credential.Org, &list.Items) })
	return list, err
}

func (a *API) readKind(ctx context.Context, in *OnKind) (kind.Kind, error) {
	list, err := a.listKinds(ctx, &in.Call)
	found := kind.Find(list.Items, in.Name)
	if err != nil || found == nil {
		return kind.Kind{}, cmp.Or[error](err, fault.NotFound("kind"))
	}
	return *found, nil
}

type kindDefinition struct {
	Schema     jsontext.Value `json:"schema,omitzero" doc:"A JSON Schema for the fields, or null for none. Left out, it stays as it is."`
	Structural *bool          `json:"structural,omitzero" doc:"Whether every change by an agent to its records waits in Review."`
}

type defineKindInput struct {
	OnKind
	Sends[kindDefinition]
}

func (a *API) defineKind(ctx context.Context, in *defineKindInput) (kind.Kind, error) {
	patch := kind.Patch{Name: in.Name, Schema: in.sent.Schema, Structural: in.sent.Structural}
	if err := a.apply(ctx, &in.Call, change.With(change.OpDefineKind, patch)); err != nil {
		return kind.Kind{}, err
	}
	return a.readKind(ctx, &in.OnKind)
}
