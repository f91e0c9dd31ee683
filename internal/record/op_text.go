package record

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
)

func fieldsOr(sent, otherwise jsontext.Value) jsontext.Value {
	if sent != nil {
		return sent
	}
	return otherwise
}

// sentDocument is the new record that the change spells out.
func (p *planner) sentDocument(status change.Status) change.Document {
	c := p.change
	return change.Document{
		Path: c.Path, Kind: cmp.Or(c.Kind, defaultKind), Body: *cmp.Or(c.Body, new("")), Fields: fieldsOr(c.Fields, jsontext.Value("{}")),
		Status: status, Visibility: cmp.Or(c.Visibility, policy.Open),
	}
}

func (p *planner) create() {
	p.out.Summary = "create " + p.change.Path
	p.createAs(change.Draft, policy.EffectCreate)
}

func (p *planner) createAs(status change.Status, effects policy.Effects) {
	document := p.sentDocument(status)
	if !p.head.Live() {
		s := p.start(document)
		p.touch(s, change.PartCreated, effects, p.shape(policy.ActCreate, p.supersede(s, "", effects)))
		return
	}
	// Approved, this becomes the next version of the record that is there.
	s := p.next(p.head)
	document.Path, document.Visibility = p.head.Path, cmp.Or(p.change.Visibility, p.head.Visibility)
	s.after, s.whole = document, true
	shape := p.shape(policy.ActCreate, p.supersede(s, p.head.Body, effects))
	if document.Kind != p.head.Kind || document.Visibility != p.head.Visibility {
		p.touchBoth(s, effects|policy.EffectScope, shape)
	}
	p.touch(s, change.PartRewritten, effects, shape).AltersAccepted = p.head.Status == change.Accepted
	p.out.Stale = fault.Conflict(CodePathTaken, "A record is already at %s. Edit it, or choose another path.", p.head.Path).On("path")
	p.conflict("A record is already at this path. Approving overwrites it; its history is kept.")
}

func (p *planner) update() {
	c := p.change
	p.out.Summary = "edit " + c.Path
	if p.head == nil {
		p.updateMissing()
		return
	}
	head := p.head
	for _, fixed := range []struct{ field, sent, is, op string }{
		{"kind", c.Kind, head.Kind, "set_kind"},
		{"status", string(c.Status), string(head.Status), "set_status"},
		{"visibility", string(c.Visibility), string(head.Visibility), "set_visibility"},
	} {
		if fixed.sent != "" && fixed.sent != fixed.is {
			p.invalid(fault.Invalid(fixed.field, "%s is %s, and op update does not change it. Use op %s.", fixed.field, fixed.is, fixed.op))
		}
	}
	s := p.next(head)
	s.after.Body, s.after.Fields, s.whole = *cmp.Or(c.Body, &head.Body), fieldsOr(c.Fields, head.Fields), c.Body != nil
	switch base := p.baseState(); {
	case base == policy.BaseUnstated:
		p.conflict("The agent did not say which version it read. Approving overwrites the record as shown.")
	case base == policy.BaseStale && p.scene.IsAgent():
		p.mergeStale(s, p.baseVersion(), c.Body, c.Fields)
	}
	p.edit(s, policy.ActUpdate, change.PartMain)
}

// updateMissing handles an update where no record is. With a sha, the record has moved or been purged
// since the agent read it, and a stale sha is never an agent's error.
func (p *planner) updateMissing() {
	if p.change.ExpectedSHA == "" {
		p.absent(policy.EffectEdit)
		return
	}
	s := p.start(p.sentDocument(change.Draft))
	p.touch(s, change.PartCreated, policy.EffectEdit, p.shape(policy.ActUpdate, p.supersede(s, "", policy.EffectEdit)))
	p.conflict("No record is at this path now. Approving creates one.")
}

// edit completes a step that changes the text of the record at the change's own path.
func (p *planner) edit(s *step, act policy.Act, part change.Part) {
	if p.head.Deleted {
		p.conflict("The record has been deleted. Approving brings it back.")
	}
	p.touch(s, part, policy.EffectEdit, p.shape(act, p.supersede(s, p.head.Body, policy.EffectEdit)))
}
