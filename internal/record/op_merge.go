package record

import (
	"bytes"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
)

// merge deletes the record at path and gives its text to the one at to.
func (p *planner) merge() {
	c := p.change
	p.out.Summary = "merge " + c.Path + " into " + c.To
	if p.absent(policy.EffectDestructive) {
		return
	}
	from, into := p.head, p.at(c.To)
	if !into.Live() {
		p.look(c.Path, from, policy.EffectDestructive)
		p.look(c.To, nil, policy.EffectDestructive)
		p.invalid(fault.NotFound("record to merge into").On("to"))
		return
	}
	s := p.next(into)
	s.after.Body, s.whole = joinBodies(into.Body, from.Body), true
	if c.Body != nil {
		s.after.Body = *c.Body
	}
	if s.after.Fields = c.Fields; c.Fields == nil {
		var clean bool
		if s.after.Fields, clean = mergeFields([]byte("{}"), into.Fields, from.Fields); !clean {
			s.after.Fields = into.Fields
			p.invalid(fault.Invalid("fields", "fields is required: the two records give different values to the same field."))
		}
	}
	if !holdsTextOf(&s.after, &into.Document) {
		p.conflict("The agent wrote the result, and it lacks some of what " + into.Path + " holds now. Approving overwrites that.")
	}
	if from.Visibility != policy.Open && into.Visibility == policy.Open {
		p.warnings = append(p.warnings, "This puts restricted text into an open record.")
	}
	p.supersede(s, into.Body, policy.EffectDestructive)
	p.touch(s, change.PartRewritten, policy.EffectDestructive, policy.ShapeNone)
	p.remove(change.PartAbsorbed, "This record is deleted once its text is in "+into.Path+".").AltersAccepted = from.Status == change.Accepted
}

// holdsTextOf reports whether the whole body of part, and each of its fields, is in whole.
func holdsTextOf(whole, part *change.Document) bool {
	fields := byName(change.Members(whole.Fields))
	return strings.Contains(whole.Body, strings.TrimSpace(part.Body)) &&
		!slices.ContainsFunc(change.Members(part.Fields), func(m change.Member) bool { return !bytes.Equal(m.Value, fields[m.Name]) })
}

func joinBodies(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	newline := "\n"
	if strings.Contains(first, "\r\n") {
		newline = "\r\n"
	}
	return strings.TrimRight(first, "\r\n") + newline + newline + second
}
