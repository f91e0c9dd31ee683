package api

import (
	"context"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/policyfile"
	"countersign/internal/replay"
	"countersign/internal/wire"
)

type policyFileInput struct {
	Call
	Sends[wire.PolicyFile]
}

// MountPolicyFile adds the calls that export, compare and apply the policy as a file.
func (a *API) MountPolicyFile() {
	route(a, op{pattern: "GET /api/policy", id: "export-policy", summary: "Get the org's settings, folders, agents and rules as YAML"},
		func(ctx context.Context, in *struct{ Call }) (file wire.PolicyFile, err error) {
			_, present, err := policyfile.Read(ctx, a.reader, in.credential)
			if err == nil {
				file.YAML, err = present.YAML()
			}
			return file, err
		})
	route(a, op{pattern: "POST /api/policy/diff", id: "diff-policy", summary: "List what a policy file would change, and replay it"},
		func(ctx context.Context, in *policyFileInput) (wire.PolicyDiff, error) {
			view, diff, err := a.diffPolicy(ctx, in)
			if err != nil {
				return diff, err
			}
			prepared, err := replay.Prepare(ctx, a.reader, view, wire.Each(diff.Changes, func(s *policyfile.Step) change.Change { return s.Change })...)
			if err == nil {
				diff.Replay, err = prepared.Run(ctx)
			}
			return diff, err
		})
	route(a, op{pattern: "PUT /api/policy", id: "apply-policy", summary: "Apply a policy file, all of it or none"},
		func(ctx context.Context, in *policyFileInput) (wire.PolicyDiff, error) {
			_, diff, err := a.diffPolicy(ctx, in)
			if err != nil {
				return diff, err
			}
			return diff, a.apply(ctx, &in.Call, change.Change{Op: policyfile.Op, Body: &in.sent.YAML})
		})
}

func (a *API) diffPolicy(ctx context.Context, in *policyFileInput) (view *access.View, diff wire.PolicyDiff, err error) {
	view, present, err := policyfile.Read(ctx, a.reader, in.credential)
	if err == nil {
		diff.Changes, err = present.Steps(in.sent.YAML)
	}
	return view, diff, err
}
