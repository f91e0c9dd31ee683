package record

import (
	"errors"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/markdown"
	"countersign/internal/policy"
	"countersign/internal/textdiff"
)

func cleanSplices(splices []change.Splice) error {
	if len(splices) > maxSplices {
		return fault.TooLarge("splices", "splices has %d entries; the limit is %d.", len(splices), maxSplices)
	}
	size := 0
	for i := range splices {
		s := &splices[i]
		action, err := change.OneOf("splices.action", s.Action, []string{"replace", "delete", "insert_after"})
		if err != nil {
			return err
		}
		if err := change.CheckText("splices.text", s.Text, change.MaxBody); err != nil {
			return err
		}
		if s.Action = action; (action == "delete") != (s.Text == "") {
			return fault.Invalid("splices.text", "splices.text goes with replace and insert_after, and not with delete.")
		}
		if size += len(s.Text); size > change.MaxBody {
			return fault.TooLarge("splices", "splices holds more than %d bytes of text.", change.MaxBody)
		}
	}
	return nil
}

func (p *planner) splice() {
	p.out.Summary = "edit " + p.change.Path
	if p.head == nil {
		p.absent(policy.EffectEdit)
		return
	}
	splices := markdownSplices(p.change.Splices)
	s := p.next(p.head)
	body, err := markdown.Apply(p.head.Body, splices)
	if err == nil {
		s.after.Body = body
	}
	// Ids count occurrences, so one from an earlier version may name another block now. That version decides.
	if p.baseState() == policy.BaseStale {
		if base := p.baseVersion(); base != nil {
			if theirs, baseErr := markdown.Apply(base.Body, splices); baseErr == nil && p.mayBuildOn(base, theirs) {
				s.after.Body, err = theirs, nil
				p.mergeStale(s, base, &theirs, nil)
			}
		}
	}
	if _, unknown := errors.AsType[*markdown.UnknownBlockError](err); unknown {
		p.invalid(fault.Invalid("splices.block", "splices.block is not in the record: %v. Read it again for its block ids.", err))
	} else if err != nil {
		p.invalid(fault.Invalid("splices", "splices cannot be applied: %v.", err))
	}
	p.edit(s, policy.ActSplice, change.PartRewritten)
}

// mayBuildOn reports whether a stale splice may start from an earlier version. Where edits overlap, the result is that
// version's whole text, which must not come out of another folder or visibility.
func (p *planner) mayBuildOn(base *Version, spliced string) bool {
	if change.KeyOf(base.Path) == p.head.Key && (base.Visibility == policy.Open || base.Visibility == p.head.Visibility) {
		return true
	}
	_, clean := textdiff.Merge(base.Body, p.head.Body, spliced)
	return clean
}

// SplicesAgree reports whether splices that take the body before to after do what they did to an earlier body.
// They may not: a block's id counts occurrences, so it names another block once a twin has come before it.
func SplicesAgree(splices []change.Splice, earlier, before, after string) bool {
	then, err := markdown.Apply(earlier, markdownSplices(splices))
	merged, clean := textdiff.Merge(earlier, before, then)
	return err == nil && clean && merged == after
}

func markdownSplices(splices []change.Splice) []markdown.Splice {
	edits := make([]markdown.Splice, len(splices))
	for i, s := range splices {
		edits[i] = markdown.Splice{Action: markdown.SpliceAction(s.Action), Block: s.Block, Text: s.Text}
	}
	return edits
}
