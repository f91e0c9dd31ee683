package record

import (
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
)

func (p *planner) move() {
	c := p.change
	p.out.Summary = "move " + c.Path + " to " + c.To
	if p.absent(policy.EffectScope) {
		return
	}
	s := p.next(p.head)
	s.after.Path, s.says = c.To, "Moves with its history. Its text stays as it is."
	p.touchBoth(s, policy.EffectScope, p.shape(policy.ActOther, false))
	if there := p.at(c.To); there.Live() && there.ID != p.head.ID {
		p.taken(there, policy.EffectScope)
	}
}

// taken reports, as invalid input, that a live record is where the change wants to put another.
func (p *planner) taken(there *Head, effects policy.Effects) {
	p.look(there.Path, there, effects)
	p.invalid(fault.Conflict(CodePathTaken, "A record is already at %s. Name a free path in to.", there.Path).On("to"))
}

func (p *planner) setKind() {
	p.out.Summary = "change the kind of " + p.change.Path + " to " + p.change.Kind
	if p.absent(policy.EffectScope) {
		return
	}
	s := p.next(p.head)
	s.after.Kind = p.change.Kind
	p.touchBoth(s, policy.EffectScope, p.shape(policy.ActOther, false))
}

func (p *planner) setVisibility() {
	p.out.Summary = "make " + p.change.Path + " " + string(p.change.Visibility)
	if p.absent(policy.EffectScope) {
		return
	}
	s := p.next(p.head)
	s.after.Visibility, s.says = p.change.Visibility, "Only its author, owners and admins will be able to read it."
	if s.after.Visibility == policy.Open {
		s.says, s.whole = "Every member, and their agents, will be able to read it.", true
	}
	p.touch(s, change.PartMain, policy.EffectScope, p.shape(policy.ActOther, false))
}
