package api

import (
	"cmp"
	"context"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/status"
	"countersign/internal/wire"
)

// MountSettings adds the calls about an org's settings and what they mean for the caller.
func (a *API) MountSettings() {
	route(a, op{pattern: "GET /api/orgs/{org}/agent-writes", id: "read-agent-writes", summary: "Read the Agent writes switch"}, a.agentWrites)
	route(a, op{pattern: "PATCH /api/orgs/{org}/agent-writes", id: "set-agent-writes", waits: true, summary: "Turn Agent writes on or off"}, a.setAgentWrites)
	route(a, op{pattern: "GET /api/orgs/{org}/settings", id: "read-settings", summary: "Read the settings"}, a.settings)
	route(a, op{pattern: "PATCH /api/orgs/{org}/settings", id: "set-settings", waits: true, summary: "Change settings"}, a.setSettings)
	route(a, op{pattern: "GET /api/status", id: "status", summary: "Say what this caller can do right now"}, a.status)
}

// InOrg is embedded in the input of a call that names its org.
type InOrg struct {
	Call
	Org string `path:"org"`
}

// check makes any org but the token's own not found.
func (o *InOrg) check() error {
	if named, err := pathID[id.Org]("org", o.Org); err != nil || named != o.credential.Org {
		return fault.NotFound("org")
	}
	return nil
}

func (a *API) agentWrites(ctx context.Context, in *InOrg) (out wire.AgentWrites, err error) {
	view, err := a.reader.Read(ctx, in.credential, func(b *change.Batch) {
		org.QueueActiveWriteConnections(b, in.credential.Org, &out.ActiveWriteConnections)
	})
	if err := cmp.Or(err, in.check()); err != nil {
		return wire.AgentWrites{}, err
	}
	out.Switch = wire.SwitchFor(&view.Caller)
	return out, nil
}

type mode struct {
	Mode policy.Switch `json:"mode" enum:"on,off"`
}

type setAgentWritesInput struct {
	InOrg
	Sends[mode]
}

func (a *API) setAgentWrites(ctx context.Context, in *setAgentWritesInput) (wire.AgentWrites, error) {
	position, err := change.OneOf("mode", in.sent.Mode, policy.AgentWritesScale)
	if err = cmp.Or(in.check(), err); err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetSetting, org.Patch{AgentWrites: position}))
	}
	if err != nil {
		return wire.AgentWrites{}, err
	}
	return a.agentWrites(ctx, &in.InOrg)
}

func (a *API) settings(ctx context.Context, in *InOrg) (change.Settings, error) {
	view, err := a.reader.Read(ctx, in.credential, nil)
	if err := cmp.Or(err, in.check()); err != nil {
		return change.Settings{}, err
	}
	return view.Org.Settings, nil
}

type setSettingsInput struct {
	InOrg
	Sends[org.Patch]
}

func (a *API) setSettings(ctx context.Context, in *setSettingsInput) (change.Settings, error) {
	err := in.check()
	if err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetSetting, in.sent))
	}
	if err != nil {
		return change.Settings{}, err
	}
	return a.settings(ctx, &in.InOrg)
}

func (a *API) status(ctx context.Context, in *Call) (status.Status, error) {
	view, err := a.reader.Read(ctx, in.credential, nil)
	if err != nil {
		return status.Status{}, err
	}
	return status.Of(view), nil
}
