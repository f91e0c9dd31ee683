package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// The codes of the conflicts that deciding a proposal can meet.
const (
	CodeAlreadyDecided fault.Code = "already-decided"
	CodeStaleDigest    fault.Code = "stale-digest"
	CodeMergeConflict  fault.Code = "merge-conflict"
	CodeCannotApply    fault.Code = "cannot-apply"
	CodeOtherPerson    fault.Code = "other-person"
)

// Approval is a reviewer's yes to what they saw.
type Approval struct {
	Proposal  id.Proposal
	Digest    string
	Overwrite bool
	// Edit, if set, takes the stored change's place first, which voids earlier approvals. It must have the same target.
	Edit *change.Change
}

// Approve records an approval and, if it is the last one needed, decides the stored change again and applies it.
// The answer is proposed while more approvals are needed, and refused where rows 1 to 8 refuse.
func (g *Gate) Approve(ctx context.Context, credential access.Credential, approval Approval) (change.Answer, error) {
	d, answer, err := g.startDeciding(ctx, credential, change.OpApprove, approval.Proposal)
	if d == nil {
		return answer, err
	}
	if approval.Digest == "" {
		return answer, fault.Invalid("digest", "digest is required: send the one that came with the proposal that you read.")
	}
	var editJob change.Job
	if approval.Edit != nil {
		if editJob, err = g.prepare(credential.Org, approval.Edit); err != nil {
			return answer, err
		}
	}
	err = g.transactGrouped(ctx, credential, cmp.Or(approval.Edit, &d.change), func(ctx context.Context, tx *Tx) error {
		j, err := d.open(ctx, tx, editJob)
		if err := cmp.Or(err, d.obstacle); err != nil {
			return err
		}
		if !j.counts(tx.View.Person) {
			return fault.Forbidden(CodeOtherPerson, "An Ask rule says that someone other than the person this agent acts for must approve this.")
		}
		content := d.proposal.Content
		if content.DigestOn(j.plan.Base) != approval.Digest {
			return fault.Conflict(CodeStaleDigest, "This Request or its target has changed since you read it, so nothing was applied. Read it again.").On("digest")
		}
		edited := d.current.Edited
		if editJob != nil {
			if j, err = d.edit(tx, j, approval.Edit, editJob, &content); err != nil {
				return err
			}
			edited = true
		}
		if err := checkApprovable(j, approval.Overwrite); err != nil {
			return err
		}
		answer = d.approve(tx, j, content.DigestOn(j.plan.Base), edited)
		answer.ProposalID = approval.Proposal
		return tx.Commit(ctx)
	})
	return answer, err
}

func checkApprovable(j *judgement, overwrite bool) error {
	switch {
	case j.decision.Barred():
		return nil
	case j.plan.Invalid != nil:
		return fault.Conflict(CodeCannotApply, "This change can no longer be applied. %s", j.plan.Invalid)
	case j.plan.Conflict && !j.plan.Unchanged && !overwrite:
		return fault.Conflict(CodeMergeConflict,
			"Approving this loses changes that the agent had not seen. Read what would be lost, then approve with overwrite.").On("overwrite")
	}
	return nil
}

type editDetail struct {
	Before string `json:"digest_before"`
	After  string `json:"digest_after"`
}

func (d *deciding) edit(tx *Tx, original *judgement, edit *change.Change, job change.Job, content *proposal.Content) (*judgement, error) {
	j, err := d.judge(tx.View, edit, job)
	switch {
	case err != nil:
		return nil, err
	case j.plan.Target != original.plan.Target:
		return nil, fault.Invalid("edit", "edit must have the same target as the Request.")
	case !j.counts(tx.View.Person):
		return nil, errMayNotDecide
	case j.decision.Barred():
		return nil, new(j.answer()).Err()
	case j.plan.Invalid != nil:
		return nil, j.plan.Invalid
	}
	quorum := proposal.Quorum{Approvers: original.rules.Approvers, OtherPerson: original.rules.OtherPerson}
	j.keepQuorum(quorum)
	detail := editDetail{Before: content.DigestOn(original.plan.Base)}
	content.Stored = change.Encode(edit)
	detail.After = content.DigestOn(j.plan.Base)
	proposal.QueueEdit(tx.Writes, &proposal.Proposal{
		ID: d.proposal.ID, Op: edit.Op, Summary: j.plan.Summary, Reach: d.reach(j), Quorum: quorum, Content: *content,
	})
	event := j.event(&tx.View.Caller, proposal.ActionEdited, d.proposal.ID)
	event.Detail = change.Encode(detail)
	tx.Record(event)
	return j, nil
}

type approvalDetail struct {
	Approval  id.Approval `json:"approval_id"`
	Digest    string      `json:"digest"`
	Overwrite bool        `json:"overwrite,omitzero"`
	Record    id.Record   `json:"record_id,omitzero"`
	Version   int         `json:"version,omitzero"`
}

func (d *deciding) approve(tx *Tx, j *judgement, digest string, edited bool) change.Answer {
	reviewer, p := &tx.View.Caller, d.proposal
	if j.decision.Barred() {
		j.refuse(tx, p.ID)
		return j.answer()
	}
	now, posting := tx.tick(), j.plan.Posting
	approval := change.Approval{ID: id.At[id.Approval](now), By: reviewer.Person, At: now}
	approvals := slices.DeleteFunc(d.standing(j, digest), func(a change.Approval) bool { return a.By.ID == reviewer.Person.ID })
	approvals = append(approvals, approval)
	proposal.QueueApproval(tx.Writes, reviewer.Org.ID, p.ID, digest, approval, posting)
	event := j.event(reviewer, proposal.ActionApproved, p.ID)
	event.Detail = change.Encode(approvalDetail{approval.ID, digest, j.plan.Conflict, posting.Record, posting.Follows})
	tx.Record(event)
	if !posting.Record.IsZero() {
		event.Action = record.ActionApproved
		tx.Record(event)
	}

	j.approve(approvals)
	answer := j.answer()
	if j.approval == nil {
		answer.Status, answer.Because, answer.Also, answer.SHA = policy.Proposed, policy.BecauseAskRule, nil, ""
		answer.Message = fmt.Sprintf("Your approval is recorded: %d of the %d that an Ask rule requires.", len(approvals), j.needed())
		return answer
	}
	stamp := j.stamp(tx, &answer)
	stamp.Proposal, stamp.Edited = p.ID, edited
	// Settled before the write, so that a purge erases this preview too.
	proposal.QueueSettle(tx.Writes, p.ID, proposal.Outcome{
		State: proposal.Approved, Digest: digest, Change: answer.ChangeID, SHA: answer.SHA, DecidedBy: reviewer.Person.ID,
	}, d.reach(j), change.Encode(j.preview()))
	j.write(tx, stamp)
	return answer
}
