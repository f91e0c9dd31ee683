package record

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"slices"
	"strconv"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The codes of conflicts over records.
const (
	CodeStale      fault.Code = "stale-edit"
	CodePathTaken  fault.Code = "taken-address"
	CodeWrongState fault.Code = "wrong-status"
)

// planner works out one op. Each op adds a step for every record that gets a new version,
// and a touch for everything that must be decided.
type planner struct {
	*job
	scene *change.Scene
	head  *Head // the record at the change's own path, or nil

	steps    []*step
	warnings []string
	out      change.Plan
	again    bool
}

// step is one record's next version.
type step struct {
	before  *Head // nil for a new record
	meta    Meta  // a new record's, or else a copy of before's
	after   change.Document
	sha     string
	deleted bool
	says    string
	// whole means that a person who makes or approves the step has the record's text before them, which verifies it.
	whole bool
}

// next adds a step that starts as a copy of the record.
func (p *planner) next(head *Head) *step {
	s := &step{before: head, meta: head.Meta, after: head.Document}
	p.steps = append(p.steps, s)
	return s
}

// start adds the step of a new record.
func (p *planner) start(document change.Document) *step {
	s := &step{after: document, whole: true, meta: Meta{
		ID: id.At[id.Record](p.scene.Now), Author: p.scene.Person.ID, Salt: []byte(rand.Text()),
	}}
	p.steps = append(p.steps, s)
	return s
}

// touch has a step decided at the place that it leads to. Call it once the step is complete.
func (p *planner) touch(s *step, part change.Part, effects policy.Effects, shape policy.Shape) *change.Touch {
	t := change.Touch{
		Subject: change.Subject{Part: part, Effects: effects, Place: placeOf(&s.after)},
		Record:  s.meta.ID, Shape: shape, Needs: change.Editor, RestrictedTo: restrictedTo(s.after.Visibility, s.meta.Author),
	}
	if !s.deleted {
		t.After = &s.after
	}
	structural := p.scene.Kinds[s.after.Kind].Structural
	if before := s.before; before != nil {
		t.Before = &before.Document
		t.RestrictedTo = cmp.Or(t.RestrictedTo, before.RestrictedTo())
		t.AltersPosted = before.Status == change.Posted
		t.AltersAccepted = before.Status == change.Accepted && !sameText(&before.Document, &s.after)
		structural = structural || p.scene.Kinds[before.Kind].Structural
	}
	if structural {
		t.Effects |= policy.EffectStructure
	}
	p.out.Touches = append(p.out.Touches, t)
	return &p.out.Touches[len(p.out.Touches)-1]
}

// touchBoth has a step that changes a record's place decided at both ends.
func (p *planner) touchBoth(s *step, effects policy.Effects, shape policy.Shape) {
	from, to := placeOf(&s.before.Document), placeOf(&s.after)
	leaves := p.touch(s, change.PartLeaves, effects, shape)
	leaves.Place, leaves.Other = from, to
	p.touch(s, change.PartEnters, effects, shape).Other = from
}

// look has a record decided that the change depends on and does not alter. With no record, only the path is.
func (p *planner) look(path string, head *Head, effects policy.Effects) *change.Touch {
	if head == nil {
		t := p.touch(&step{after: change.Document{Path: path, Visibility: policy.Open}}, change.PartMain, effects, policy.ShapeNone)
		t.After = nil
		return t
	}
	t := p.touch(&step{before: head, meta: head.Meta, after: head.Document}, change.PartMain, effects, policy.ShapeNone)
	t.AltersPosted = false
	return t
}

func placeOf(d *change.Document) change.Place {
	return change.Place{Path: change.KeyOf(d.Path), Kind: d.Kind}
}

func sameText(a, b *change.Document) bool {
	return a.Body == b.Body && a.Kind == b.Kind && bytes.Equal(a.Fields, b.Fields)
}

// at returns the record at another path, and asks to go round again if the job has not read it.
func (p *planner) at(path string) *Head {
	s, had := p.want(path)
	p.again = p.again || !had
	return s.head
}

// baseVersion returns the version that a stale expected_sha names, if the record ever had it.
func (p *planner) baseVersion() *Version {
	if p.baseOf != p.head.ID {
		p.baseOf, p.again = p.head.ID, true
		return nil
	}
	return p.base
}

func (p *planner) invalid(err error) { p.out.Invalid = cmp.Or(p.out.Invalid, err) }

// absent reports, as invalid input, that there is no record to act on.
func (p *planner) absent(effects policy.Effects) bool {
	if p.head != nil && !p.head.Deleted {
		return false
	}
	p.look(p.change.Path, nil, effects)
	p.invalid(fault.NotFound("record").On("path"))
	return true
}

func (p *planner) baseState() policy.Base {
	switch {
	case p.change.ExpectedSHA == "":
		return policy.BaseUnstated
	case p.head != nil && p.head.Digest == p.change.ExpectedSHA:
		return policy.BaseCurrent
	}
	return policy.BaseStale
}

// shape gives the change's shape, and notes for people and reviewers when it is not based on the record as it stands.
func (p *planner) shape(act policy.Act, supersedes bool) policy.Shape {
	base := p.baseState()
	if base == policy.BaseStale || p.head != nil && p.head.Deleted && act <= policy.ActSplice {
		p.out.Stale = fault.Conflict(CodeStale, "%s has changed since the version that expected_sha names, so nothing was changed.", p.change.Path).On("expected_sha")
		p.warnings = slices.Insert(p.warnings, 0, "The record has changed since the agent read it.")
	}
	return policy.ShapeOf(policy.Edit{Act: act, Base: base, Live: p.head.Live(), Supersedes: supersedes})
}

// conflict makes approving an explicit Overwrite.
func (p *planner) conflict(warning string) {
	p.out.Conflict = true
	p.warnings = append(p.warnings, warning)
}

// finish checks the results and completes the plan.
func (p *planner) finish() {
	// A proposal and an event are filed under their first touch, which must be the one at the change's own path.
	touches := p.out.Touches
	if own := slices.IndexFunc(touches, func(t change.Touch) bool { return t.Path == p.paths[0].key }); own > 0 {
		p.out.Touches = slices.Concat(touches[own:], touches[:own])
	}
	for _, s := range p.paths {
		if p.out.Base += "/"; s.head != nil {
			p.out.Base += s.head.ID.String() + "@" + strconv.Itoa(s.head.Version)
		}
	}
	if len(p.steps) == 0 {
		return
	}
	unchanged := true
	for _, s := range p.steps {
		s.sha = s.after.SHA()
		unchanged = unchanged && s.before != nil && s.sha == s.before.Digest && s.deleted == s.before.Deleted
		if !s.deleted {
			p.invalid(p.check(s))
		}
	}
	main := p.steps[0]
	if !main.deleted {
		p.out.SHA = main.sha
	}
	if main.after.Status == change.Posted {
		p.out.Posting = change.Posting{Record: main.meta.ID, Follows: main.meta.Version, SHA: main.sha}
	}
	// A create at a taken path and a purge are never no-ops, and nothing slips past a posted record as one.
	op := p.change.Op
	p.out.Unchanged = unchanged && op != change.OpCreate && op != change.OpPurge && op != change.OpPost
	p.out.Preview, p.out.Write = p.preview, p.write
}

// check holds a step's result to the limits and to its kind.
func (p *planner) check(s *step) error {
	after := &s.after
	if len(after.Body) > change.MaxBody {
		return fault.TooLarge("body", "body would be %d bytes long; the limit is %d.", len(after.Body), change.MaxBody)
	}
	if b := s.before; b != nil && b.Kind == after.Kind && bytes.Equal(b.Fields, after.Fields) && after.Status != change.Posted {
		return nil
	}
	kind, ok := p.scene.Kinds[after.Kind]
	switch {
	case !ok:
		return fault.Invalid("kind", "kind %q is not defined in %s. Use note, or define it with op define_kind.", after.Kind, p.scene.Org.Name)
	case kind.Check != nil && s.meta.Cancels.IsZero():
		return kind.Check(after.Fields)
	}
	return nil
}
