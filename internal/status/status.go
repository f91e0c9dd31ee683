// Package status says what a caller can do right now, by asking the real decision function.
package status

import (
	"strings"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Status is what holds for a caller. The agent's parts are left out for a person.
type Status struct {
	Org          id.Org             `json:"org_id"`
	OrgName      string             `json:"org"`
	Role         change.Role        `json:"role" doc:"Of the person acting, or the person that the agent acts for."`
	AgentWrites  policy.Switch      `json:"agent_writes"`
	Verification policy.Switch      `json:"verification"`
	AgentPosting policy.Posting     `json:"agent_posting"`
	WritePolicy  policy.WritePolicy `json:"write_policy"`

	Agent          id.Agent              `json:"agent_id,omitzero"`
	AgentName      string                `json:"agent,omitempty"`
	Connection     id.Connection         `json:"connection_id,omitzero"`
	Kind           change.ConnectionKind `json:"connection_kind,omitempty"`
	Scope          policy.Scope          `json:"scope,omitempty"`
	EffectiveScope policy.Scope          `json:"effective_scope,omitempty"`
	WriteMode      policy.WriteMode      `json:"write_mode,omitempty"`
	PostingMode    policy.Posting        `json:"posting_mode,omitempty" doc:"The mode that a posting would meet on this call."`
	MayAutopilot   bool                  `json:"session_autopilot,omitzero" doc:"Whether X-Agent-Posting: autopilot counts on this connection."`
	BudgetLeft     *int                  `json:"budget_left,omitzero" doc:"Direct writes left this hour, where there is a session budget."`
	Pending        int                   `json:"pending"`
	Outcomes       []Outcome             `json:"outcomes,omitempty" doc:"What usual changes would meet, folders and rules for particular paths aside."`

	Message string `json:"message" doc:"The effective mode in words."`
	Posting string `json:"posting" doc:"The posting mode in words."`
}

// Outcome is what one usual change would meet.
type Outcome struct {
	Change  string         `json:"change"`
	Would   policy.Outcome `json:"would"`
	Because policy.Because `json:"because"`
}

var usual = []struct {
	name    string
	op      change.Op
	effects policy.Effects
	shape   policy.Shape
}{
	{"create", change.OpCreate, policy.EffectCreate, policy.ShapeNewDoc},
	{"edit", change.OpUpdate, policy.EffectEdit, policy.ShapeCurrentEdit},
	{"stale edit", change.OpUpdate, policy.EffectEdit, policy.ShapeStaleEdit},
	{"delete", change.OpDelete, policy.EffectDestructive, policy.ShapeDelete},
	{"post", change.OpPost, policy.EffectFinal, policy.ShapeCurrentEdit},
}

// Outcomes decides a create, an edit, a stale edit, a deletion and a posting, in that order,
// for the view's agent in a folder that sets nothing.
func Outcomes(view *access.View) []Outcome {
	outcomes := make([]Outcome, len(usual))
	for i, u := range usual {
		facts := view.Facts(&change.Touch{Subject: change.Subject{Op: u.op, Effects: u.effects}, Shape: u.shape, Needs: change.Editor}, nil)
		facts.Capability = view.Org.DefaultCapability
		decision := policy.Decide(&facts)
		outcomes[i] = Outcome{Change: u.name, Would: decision.Outcome(), Because: decision.Because()}
	}
	return outcomes
}

// Of gives the caller's status.
func Of(view *access.View) Status {
	org := &view.Org
	s := Status{
		Org: org.ID, OrgName: org.Name, Role: view.Person.Role,
		AgentWrites: org.AgentWrites, Verification: org.Verification, AgentPosting: org.AgentPosting, WritePolicy: view.WritePolicy,
		Message: "You act as yourself, so a change applies if your role allows it.", Posting: "Your own posting is your approval.",
	}
	if !view.IsAgent() {
		return s
	}
	agent, connection := &view.Agent, &view.Connection
	s.Agent, s.AgentName, s.WriteMode, s.Pending = agent.ID, agent.Name, agent.Mode(&org.Settings), agent.Pending
	s.Connection, s.Kind, s.Scope, s.EffectiveScope = connection.ID, connection.Kind, connection.Scope, view.EffectiveScope()
	s.PostingMode, s.MayAutopilot = org.AgentPosting.Mode(view.Choice), connection.SessionAutopilot
	if budget := agent.Budget(&org.Settings); budget != nil {
		s.BudgetLeft = new(max(*budget-connection.BudgetUsed, 0))
	}
	s.Outcomes = Outcomes(view)
	s.Message, s.Posting = s.mode(), s.posting(view)
	return s
}

func (s *Status) mode() string {
	text := "Agent writes is " + string(s.AgentWrites) + " in " + s.OrgName + ", and this connection acts as " + s.EffectiveScope.Label() + ". "
	create, edit := s.Outcomes[0], s.Outcomes[1]
	switch {
	case create.Would == policy.Applied && edit.Would == policy.Applied:
		return text + "Creates, and edits based on the current version, apply directly with Undo. Stale edits, deletions and the like wait in Review."
	case create.Would == policy.Applied:
		return text + "Creates apply directly with Undo. For an edit: " + edit.Because.Sentence(s.OrgName)
	}
	return text + "For a create: " + create.Because.Sentence(s.OrgName)
}

func (s *Status) posting(view *access.View) string {
	post := s.Outcomes[len(s.Outcomes)-1]
	parts := []string{"The posting mode is " + string(s.PostingMode) + "."}
	if post.Would == policy.Applied {
		parts = append(parts, "A posting applies with no approval, and cannot be undone.")
	} else {
		parts = append(parts, "For a posting: "+post.Because.Sentence(s.OrgName))
	}
	switch {
	case post.Because == policy.BecauseAutopilotForbidden:
	case s.AgentPosting == policy.PostingReviewOnly:
		parts = append(parts, "Autopilot is refused in "+s.OrgName+".")
	case view.Connection.Kind == change.OAuth && !s.MayAutopilot && s.AgentPosting == policy.PostingReview:
		parts = append(parts, "Asking for autopilot counts only once this connection's person allows it in Change access.")
	}
	return strings.Join(parts, " ")
}
