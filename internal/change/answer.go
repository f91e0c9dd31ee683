package change

import (
	"net/http"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Rehearsed is the status of an answer that kept nothing.
const Rehearsed policy.Outcome = "rehearsed"

// Answer is what the gate says about a change, through every door.
type Answer struct {
	Status  policy.Outcome   `json:"status" doc:"applied, proposed, refused or rehearsed."`
	Would   policy.Outcome   `json:"would,omitempty" doc:"For a rehearsal: the status that the change would get."`
	Because policy.Because   `json:"because"`
	Also    []policy.Because `json:"also,omitempty" doc:"Every other code that refuses the change or makes it wait."`
	Message string           `json:"message"`

	ProposalID id.Proposal `json:"proposal_id,omitzero"`
	ReviewURL  string      `json:"review_url,omitempty"`
	ChangeID   id.Event    `json:"change_id,omitzero" doc:"Names an applied change, for Undo."`
	SHA        string      `json:"sha,omitempty" doc:"The record's new sha."`
	Note       string      `json:"note,omitempty" doc:"For already-rejected: the reviewer's note."`

	AgentWrites policy.Switch      `json:"agent_writes"`
	WritePolicy policy.WritePolicy `json:"write_policy"`
	PostingMode policy.Posting     `json:"posting_mode,omitempty" doc:"For a final change: the mode that it met."`

	Preview *Preview `json:"preview,omitzero" doc:"For a rehearsal: the whole change."`
}

// HTTPStatus is the status that goes with the answer.
func (a *Answer) HTTPStatus() int {
	switch a.Status {
	case policy.Applied, Rehearsed:
		return http.StatusOK
	case policy.Proposed:
		return http.StatusAccepted
	default:
		return http.StatusForbidden
	}
}

// Err returns a refusal as an error, and nil for any other answer.
func (a *Answer) Err() error {
	if a.HTTPStatus() != http.StatusForbidden {
		return nil
	}
	return fault.Forbidden(fault.Code(a.Because), "%s", a.Message)
}
