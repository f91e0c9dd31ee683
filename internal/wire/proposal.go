package wire

import (
	"time"

	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
)

// Proposal is a Request. A listing leaves out its change and preview.
type Proposal struct {
	ID        id.Proposal    `json:"id"`
	State     proposal.State `json:"state" enum:"pending,approved,rejected,withdrawn,expired"`
	Digest    string         `json:"digest" doc:"Covers the change and its target's present version. An approval names it."`
	Note      string         `json:"note" doc:"The reviewer's note, or why the proposal was withdrawn."`
	Op        change.Op      `json:"op"`
	Path      string         `json:"path,omitempty"`
	Summary   string         `json:"summary"`
	Because   policy.Because `json:"because"`
	AgentID   id.Agent       `json:"agent_id"`
	Agent     string         `json:"agent"`
	Person    string         `json:"person" doc:"The person that the agent acts for."`
	AgentNote string         `json:"agent_note,omitempty" doc:"The agent's own words."`
	Session   string         `json:"session,omitempty"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt *time.Time     `json:"expires_at,omitzero"`

	NeedsOverwrite  bool   `json:"needs_overwrite,omitzero" doc:"Approving loses something, and must say overwrite."`
	Obstacle        string `json:"obstacle,omitempty" doc:"Why nobody can approve it as things stand."`
	ApprovalsNeeded int    `json:"approvals_needed,omitzero"`
	Approvals       int    `json:"approvals,omitzero"`

	DecidedBy string     `json:"decided_by,omitempty"`
	DecidedAt *time.Time `json:"decided_at,omitzero"`
	ChangeID  id.Event   `json:"change_id,omitzero"`
	SHA       string     `json:"sha,omitempty" doc:"Of the version that landed."`
	Edited    bool       `json:"edited,omitzero" doc:"A reviewer edited the change; change is then what they approved."`

	Execution *Execution `json:"execution,omitzero" doc:"What became of an approved call or action."`

	Change  *change.Change  `json:"change,omitzero"`
	Preview *change.Preview `json:"preview,omitzero"`
}

// ProposalOf puts a Request on the wire.
func ProposalOf(r *gate.Request) Proposal {
	out := Proposal{
		ID: r.ID, State: r.State, Digest: r.Digest, Note: r.Note, Op: r.Op, Summary: r.Summary, Because: r.Because,
		AgentID: r.Agent, Agent: r.AgentName, Person: r.PersonName, AgentNote: r.AgentNote, Session: r.Session,
		CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt,
		NeedsOverwrite: r.NeedsOverwrite, Obstacle: r.Obstacle, ApprovalsNeeded: r.Needed, Approvals: len(r.Approvals),
		DecidedBy: r.DeciderName, DecidedAt: r.DecidedAt, ChangeID: r.Outcome.Change, SHA: r.SHA, Edited: r.Edited,
		Change: r.Change, Preview: r.Preview, Execution: ExecutionOf(r.Execution),
	}
	if len(r.Paths) > 0 {
		out.Path = r.Target
	}
	return out
}

// Approve is the body of an approval.
type Approve struct {
	Digest    string `json:"digest"`
	Overwrite bool   `json:"overwrite,omitzero"`
}

// Approved is the answer to an approval.
type Approved struct {
	Answer
	State proposal.State `json:"state" doc:"pending while an Ask rule needs more approvers."`
}

// Reject is the body of a rejection.
type Reject struct {
	Note string `json:"note,omitempty" doc:"For the agent."`
}

// ApproveEdited is the body of an approval that may carry the reviewer's edit.
type ApproveEdited struct {
	Approve
	Edit *change.Change `json:"edit,omitzero" doc:"A change to the same target, to land in place of the agent's. It voids earlier approvals."`
}

// Decisions is the body of a call that decides several proposals.
type Decisions struct {
	Items []review.Decision `json:"items" doc:"At most 200."`
}

// Decided answers Decisions item by item, in their order.
type Decided struct {
	Items []review.Result `json:"items"`
}
