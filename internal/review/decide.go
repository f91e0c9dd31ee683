package review

import (
	"cmp"
	"context"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// MaxBatch is the most that one call decides.
const MaxBatch = 200

// Verb is what a reviewer says to a Request.
type Verb string

// The verbs.
const (
	Approve Verb = "approve"
	Reject  Verb = "reject"
)

// Decision is a reviewer's answer to one Request of several.
type Decision struct {
	Proposal  id.Proposal `json:"id"`
	Verb      Verb        `json:"decision" doc:"approve or reject."`
	Digest    string      `json:"digest,omitempty" doc:"The digest that you read. An approval needs it."`
	Overwrite bool        `json:"overwrite,omitzero"`
	Note      string      `json:"note,omitempty" doc:"With reject: for the agent."`
}

// Result is how one Decision ended. It has a State, or else a Code.
type Result struct {
	Proposal id.Proposal    `json:"id"`
	State    proposal.State `json:"state,omitempty" doc:"approved, rejected, or pending while an Ask rule needs more approvers."`
	Code     fault.Code     `json:"code,omitempty" doc:"Why nothing was done."`
	Message  string         `json:"message,omitempty"`
	SHA      string         `json:"sha,omitempty" doc:"Of the version that landed."`
}

func checkBatch(size int) error {
	switch {
	case size == 0:
		return fault.Invalid("items", "Select at least one item.")
	case size > MaxBatch:
		return fault.TooLarge("items", "items has %d entries; the limit is %d.", size, MaxBatch)
	}
	return nil
}

func checkDecisions(decisions []Decision) (err error) {
	if err := checkBatch(len(decisions)); err != nil {
		return err
	}
	for i := range decisions {
		d := &decisions[i]
		d.Verb, err = change.OneOf("items.decision", d.Verb, []Verb{Approve, Reject})
		switch err = cmp.Or(err, change.CheckText("note", d.Note, change.MaxNote)); {
		case err != nil:
			return err
		case d.Proposal.IsZero():
			return fault.Invalid("items.id", "items.id is required.")
		case d.Verb == Approve && d.Digest == "":
			return fault.Invalid("items.digest", "items.digest is required to approve: send the one that came with the proposal that you read.")
		}
	}
	return nil
}

// DecideEach decides Requests in order, each in a transaction of its own. One that fails does not stop the rest.
// An edit goes ahead if only earlier approvals of the same call have moved its record, and it merges cleanly with them.
func (q *Queue) DecideEach(ctx context.Context, credential access.Credential, decisions []Decision) ([]Result, error) {
	view, err := q.reader.Read(ctx, credential, nil)
	if err != nil {
		return nil, err
	}
	if view.IsAgent() {
		answer, err := q.gate.RefuseAgent(ctx, credential, change.OpApprove, "proposals")
		return nil, cmp.Or(err, answer.Err())
	}
	if err := checkDecisions(decisions); err != nil {
		return nil, err
	}
	run := batch{Queue: q, credential: credential, view: view}
	results := make([]Result, len(decisions))
	for i, d := range decisions {
		results[i], err = run.decide(ctx, d)
		if e := fault.OfRequest(err); e != nil {
			results[i] = Result{Proposal: d.Proposal, Code: e.Code, Message: e.Message}
		} else if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// batch is one call of DecideEach.
type batch struct {
	*Queue
	credential access.Credential
	view       *access.View
	landed     []id.Event
}

func (b *batch) decide(ctx context.Context, d Decision) (Result, error) {
	if d.Verb == Reject {
		return Result{Proposal: d.Proposal, State: proposal.Rejected}, b.gate.Reject(ctx, b.credential, d.Proposal, d.Note)
	}
	answer, err := b.gate.Approve(ctx, b.credential, gate.Approval{Proposal: d.Proposal, Digest: d.Digest, Overwrite: d.Overwrite})
	if fault.Has(err, gate.CodeStaleDigest) && len(b.landed) > 0 {
		answer, err = b.follow(ctx, d, err)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Proposal: d.Proposal, State: proposal.Pending, Message: answer.Message, SHA: answer.SHA}
	if answer.Status == policy.Applied {
		result.State = proposal.Approved
	}
	if !answer.ChangeID.IsZero() {
		b.landed = append(b.landed, answer.ChangeID)
	}
	return result, answer.Err()
}

var errOverlap = fault.Conflict(gate.CodeMergeConflict, "This overlaps a change that you approved with it, so it was not applied. Read it again.")

// follow approves an edit whose record only this batch has moved, and otherwise returns stale.
// It finds that out for one digest and approves at that digest, so no one else's edit can come between.
func (b *batch) follow(ctx context.Context, d Decision, stale error) (none change.Answer, err error) {
	r, err := b.gate.Inspect(ctx, b.view, d.Proposal)
	if err != nil {
		return none, err
	}
	edited := ownRecord(r)
	if edited == nil {
		return none, stale
	}
	made := record.Made{}
	if err := b.reader.Send(ctx, b.view, func(batch *change.Batch) { record.QueueMade(batch, b.view.Org.ID, b.landed, made) }); err != nil {
		return none, err
	}
	base, recordID, version := made.Rewind(r.Plan.Base)
	if r.DigestOn(base) != d.Digest {
		return none, stale
	}
	if r.NeedsOverwrite {
		return none, errOverlap
	}
	if r.Change.Op == change.OpSplice {
		var seen *record.Version
		if err := b.reader.Send(ctx, b.view, func(batch *change.Batch) { record.QueueVersion(batch, b.view.Org.ID, recordID, version, &seen) }); err != nil {
			return none, err
		}
		if seen == nil || !record.SplicesAgree(r.Change.Splices, seen.Body, edited.Before.Body, edited.After.Body) {
			return none, errOverlap
		}
	}
	return b.gate.Approve(ctx, b.credential, gate.Approval{Proposal: d.Proposal, Digest: r.Digest})
}

// ownRecord is the record whose text a pending update or splice edits. It is nil for any other Request.
func ownRecord(r *gate.Request) *change.Touch {
	if r.Plan == nil || r.Change.Op != change.OpUpdate && r.Change.Op != change.OpSplice {
		return nil
	}
	for i := range r.Plan.Touches {
		if t := &r.Plan.Touches[i]; t.Path == change.KeyOf(r.Change.Path) && t.Before != nil && t.After != nil {
			return t
		}
	}
	return nil
}
