package wire

import (
	"countersign/internal/change"
	"countersign/internal/review"
)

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
