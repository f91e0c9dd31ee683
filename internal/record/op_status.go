package record

import (
	"countersign/internal/change"
	"countersign/internal/policy"
)

func (p *planner) setStatus() {
	status := p.change.Status
	p.out.Summary = "mark " + p.change.Path + " " + string(status)
	if p.head == nil {
		p.absent(policy.EffectEdit)
		return
	}
	var effects policy.Effects
	s := p.next(p.head)
	s.after.Status = status
	if status == change.Accepted || p.head.Status == change.Accepted {
		effects |= policy.EffectGate
		s.says, s.whole = "Agents cannot alter a record's text while it is accepted.", true
	}
	if status == change.Archived {
		effects |= policy.EffectDestructive
		s.says = "An archived record leaves lists and search, and its path becomes free."
	}
	if effects == 0 {
		effects = policy.EffectEdit
	}
	if p.head.Deleted {
		p.conflict("The record has been deleted. Approving brings it back.")
	}
	p.touch(s, change.PartMain, effects, p.shape(policy.ActStatus, false))
}
