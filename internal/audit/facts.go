package audit

import (
	"countersign/internal/change"
	"countersign/internal/policy"
)

// factsFormat is in the low four bits of every packed word. Stored words outlive the code,
// so any change to the layout below takes a new format and keeps reading the old.
const factsFormat = 1

// Stored is how the events table holds what a change touched.
type Stored struct {
	Paths []string
	Kinds []string
	Facts []int64
	Tool  string
}

func pack(touched []Touched, decided bool) (stored Stored) {
	for i := range touched {
		t := &touched[i]
		stored.Paths = append(stored.Paths, string(t.Path))
		stored.Kinds = append(stored.Kinds, t.Kind)
		stored.Tool = t.Tool
		if decided {
			w := word{bits: factsFormat, at: 4, packing: true}
			w.layout(t)
			stored.Facts = append(stored.Facts, w.bits)
		}
	}
	return stored
}

// AppendTouched unpacks the touched things of an event with this op. A word of an unknown format gives the zero Facts.
func (s *Stored) AppendTouched(touched []Touched, op change.Op) []Touched {
	for i := range min(len(s.Paths), len(s.Kinds)) {
		touched = append(touched, Touched{Subject: change.Subject{
			Op: op, Tool: s.Tool, Place: change.Place{Path: change.PathKey(s.Paths[i]), Kind: s.Kinds[i]},
		}})
		t := &touched[len(touched)-1]
		if i < len(s.Facts) && s.Facts[i]&0xf == factsFormat {
			w := word{bits: s.Facts[i], at: 4}
			w.layout(t)
			t.Effects = t.Facts.Effects
		}
		if t.Part == change.PartEnters && i > 0 {
			leaves := &touched[len(touched)-2]
			t.Other, leaves.Other = leaves.Place, t.Place
		}
	}
	return touched
}

// word walks one layout to pack or to unpack, so the two cannot disagree.
type word struct {
	bits    int64
	at      int
	packing bool
}

func (w *word) layout(t *Touched) {
	f := &t.Facts
	number(w, &t.Part, 3)
	number(w, &f.Effects, 9)
	number(w, &f.Rules, 5)
	ranked(w, &f.Scope, policy.Scopes, 2)
	ranked(w, &f.Capability, policy.Capabilities, 2)
	ranked(w, &f.AgentWrites, policy.AgentWritesScale, 1)
	ranked(w, &f.WritePolicy, policy.WritePolicies, 1)
	ranked(w, &f.Posting, policy.Postings, 2)
	ranked(w, &f.Choice, policy.Choices, 2)
	ranked(w, &f.WriteMode, policy.WriteModes, 2)
	ranked(w, &f.Visibility, policy.Visibilities, 1)
	ranked(w, &f.Shape, policy.Shapes, 3)
	for _, flag := range [...]*bool{
		&f.ByPerson, &f.OnlyReads, &f.Permitted, &f.Granted, &f.OpenToAgents, &f.SparesPosted, &f.SparesAccepted, &f.Unchanged,
		&f.Approved, &f.Trusted, &f.FollowsDefault, &f.BudgetLeft, &f.DailyLeft, &f.NotRejected, &f.QueueHasRoom,
	} {
		var bit uint8
		if *flag {
			bit = 1
		}
		number(w, &bit, 1)
		*flag = bit == 1
	}
}

func number[T ~uint8 | ~uint16 | ~int](w *word, value *T, width int) {
	if w.packing {
		w.bits |= int64(*value) << w.at
	} else {
		*value = T(w.bits >> w.at & (1<<width - 1))
	}
	w.at += width
}

func ranked[T ~string](w *word, value *T, scale policy.Scale[T], width int) {
	rank := 0
	if w.packing {
		rank = scale.Rank(*value)
	}
	number(w, &rank, width)
	if rank < len(scale) {
		*value = scale[rank]
	}
}
