package record

import (
	"countersign/internal/change"
	"countersign/internal/policy"
)

// remove adds the step that deletes the record at the change's own path.
func (p *planner) remove(part change.Part, says string) *change.Touch {
	s := p.next(p.head)
	s.deleted, s.says, s.whole = true, says, true
	if p.baseState() == policy.BaseStale {
		p.conflict("Approving removes text that the agent has not seen.")
	}
	return p.touch(s, part, policy.EffectDestructive, p.shape(policy.ActDelete, false))
}

func (p *planner) delete() {
	p.out.Summary = "delete " + p.change.Path
	if !p.absent(policy.EffectDestructive) {
		p.remove(change.PartMain, "This deletes the record. Its history is kept, and a person can undo this.")
	}
}
