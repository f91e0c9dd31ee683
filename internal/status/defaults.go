package status

import (
	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Defaults is how far an org lets an agent go where no folder, and nothing about the agent, says otherwise.
type Defaults struct {
	Effective   policy.Capability `json:"effective" doc:"The default capability, with Agent writes and the other ceilings folded in."`
	Why         string            `json:"why"`
	Because     policy.Because    `json:"because" doc:"The code that a create would meet."`
	AgentWrites policy.Switch     `json:"agent_writes"`
	Capability  policy.Capability `json:"default_capability"`
	WriteMode   policy.WriteMode  `json:"default_write_mode"`
}

// DefaultsOf decides a create by an editor's new agent whose connection may write.
func DefaultsOf(view *access.View) Defaults {
	org := &view.Org
	create := Outcomes(view.As(change.Caller{
		Org: *org, Person: change.Person{Role: change.Editor}, Choice: policy.NoChoice,
		Agent: change.Agent{ID: id.New[id.Agent]()}, Connection: change.Connection{Scope: policy.ScopeWrite},
	}))[0]
	d := Defaults{
		Effective: org.DefaultCapability, Why: "For a create: " + create.Because.Sentence(org.Name), Because: create.Because,
		AgentWrites: org.AgentWrites, Capability: org.DefaultCapability, WriteMode: org.DefaultWriteMode,
	}
	switch {
	case create.Would == policy.Proposed:
		d.Effective = policy.CapabilityPropose
	case create.Would == policy.Refused && d.Effective.Readable():
		d.Effective = policy.CapabilityRead
	}
	return d
}
