package record

import (
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
)

// ActionPostedByAgent is the event that says what an agent's posting rested on.
const ActionPostedByAgent change.Action = "document_posted_by_agent"

// CodeCancelled is the conflict of cancelling a record twice.
const CodeCancelled fault.Code = "already-cancelled"

const postedForGood = "Once posted it never changes, and nobody can undo it. Only a credit note corrects it."

func (p *planner) post() {
	if hasContent(p.change) {
		p.out.Summary = "create and post " + p.change.Path
		p.createAs(change.Posted, policy.EffectFinal)
		p.steps[0].says = postedForGood
		return
	}
	p.out.Summary = "post " + p.change.Path
	if p.absent(policy.EffectFinal) {
		return
	}
	p.needDraft()
	s := p.next(p.head)
	s.after.Status, s.says, s.whole = change.Posted, postedForGood, true
	p.touch(s, change.PartMain, policy.EffectFinal, p.shape(policy.ActOther, false))
	if p.baseState() == policy.BaseCurrent {
		p.out.Approvals = p.approvals
	}
}

func (p *planner) needDraft() {
	if p.head.Status != change.Draft {
		p.invalid(fault.Conflict(CodeWrongState, "%s is %s, and only a draft can be posted.", p.head.Path, p.head.Status))
	}
}

func (p *planner) cancel() {
	c := p.change
	p.out.Summary = "cancel " + c.Path + " with a credit note"
	if p.absent(policy.EffectFinal) {
		return
	}
	original := p.head
	if p.cancelled != original.ID {
		p.cancelled, p.again = original.ID, true
	}
	switch {
	case original.Status != change.Posted:
		p.invalid(fault.Conflict(CodeWrongState, "%s is %s, and only a posted record is cancelled. Edit or delete it instead.", c.Path, original.Status))
	case !original.Cancels.IsZero():
		p.invalid(fault.Conflict(CodeWrongState, "%s is a credit note, and cannot be cancelled.", c.Path))
	case p.creditNote != nil:
		p.invalid(fault.Conflict(CodeCancelled, "%s has been cancelled already.", c.Path))
	}
	note := original.Document
	note.Path, note.Body, note.Status = c.To, "Credit note for "+original.Path+"\n\nReason: "+c.Reason+"\n", change.Posted
	s := p.start(note)
	s.meta.Cancels, s.says = original.ID, "A credit note that cancels "+original.Path+" and repeats its fields. Nobody can undo it."
	if original.Visibility != policy.Open {
		s.meta.Author = original.Author
	}
	p.look(c.Path, original, policy.EffectFinal).Shape = p.shape(policy.ActOther, false)
	p.touch(s, change.PartCreated, policy.EffectFinal, policy.ShapeNewDoc)
	if there := p.at(c.To); there.Live() {
		p.taken(there, policy.EffectFinal)
	}
}
