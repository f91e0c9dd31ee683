package replay

import (
	"slices"
	"time"

	"countersign/internal/id"
	"countersign/internal/policy"
)

const maxExamples = 10

// Report compares the past under today's policy with the same past under a changed one.
type Report struct {
	Since   time.Time `json:"since"`
	Agent   string    `json:"agent,omitempty" doc:"Set when the change concerns one agent, and only its past was replayed."`
	Changes int       `json:"changes" doc:"How many changes were replayed."`
	Drifted int       `json:"drifted" doc:"How many of them end otherwise under today's policy than they did at the time."`
	Shifts  []*Shift  `json:"shifts" doc:"The changes that would have ended otherwise."`
}

// Proviso is what a shift depends on.
type Proviso string

// The provisos.
const (
	IfCondition Proviso = "condition" // the condition of a rule newer than the change, which needs content that the trail does not keep
	IfRaised    Proviso = "scope"     // their connection being raised from Read and propose
)

// Shift is the changes that would have gone from one outcome to another.
type Shift struct {
	From policy.Outcome `json:"from"`
	To   policy.Outcome `json:"to,omitempty" doc:"Left out where it depends on a condition."`
	If   Proviso        `json:"if,omitempty"`
	Of   int            `json:"of" doc:"How many changes end as from under today's policy."`
	Some
	Rejected Some `json:"rejected" doc:"Those that a reviewer rejected."`
}

// Some is a number of changes, and the last few of them.
type Some struct {
	Count    int        `json:"count"`
	Examples []id.Event `json:"examples"`
}

func (s *Some) add(event id.Event) {
	if s.Count++; len(s.Examples) == maxExamples {
		s.Examples = slices.Delete(s.Examples, 0, 1)
	}
	s.Examples = append(s.Examples, event)
}

func (r *Report) shift(from, to policy.Outcome, proviso Proviso) *Shift {
	for _, s := range r.Shifts {
		if s.From == from && s.To == to && s.If == proviso {
			return s
		}
	}
	r.Shifts = append(r.Shifts, &Shift{From: from, To: to, If: proviso})
	return r.Shifts[len(r.Shifts)-1]
}

// Examples lists every event that the report names.
func (r *Report) Examples() []id.Event {
	examples := []id.Event{}
	for _, s := range r.Shifts {
		examples = slices.Concat(examples, s.Examples, s.Rejected.Examples)
	}
	return examples
}
