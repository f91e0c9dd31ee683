package replay

import (
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"countersign/internal/policy"
)

// Unknowns says what no replay can know.
var Unknowns = []string{
	"Agents would have acted differently on different answers. Replay decides the same changes again, each on the record as it then stood.",
	"The trail keeps no content, so a rule's condition is known only where the rule already existed. Reads of records are not on the trail.",
	"Session budgets and the daily limit are counted again. Roles, trust, upstreams and the pending limit are taken as they were.",
}

var english = message.NewPrinter(language.English)

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return english.Sprintf("%d %s", n, noun)
}

// Summary says what was replayed.
func (r *Report) Summary() string {
	who := "Agents"
	if r.Agent != "" {
		who = r.Agent
	}
	text := english.Sprintf("%s asked for %s in the last %d days.", who, counted(r.Changes, "change"), Days)
	if r.Drifted > 0 {
		text += english.Sprintf(" Replay compares with today's policy, under which %d of them already end otherwise than they did.", r.Drifted)
	}
	if r.Changes > 0 && len(r.Shifts) == 0 {
		text += " This would have made no difference to any."
	}
	return text
}

// Sentence says what would have happened, as in "212 of 340 Requests would have applied directly".
func (s *Shift) Sentence() string {
	nouns := map[policy.Outcome]string{policy.Applied: "applied change", policy.Proposed: "Request", policy.Refused: "refused change"}
	verbs := map[policy.Outcome]string{policy.Applied: "applied directly", policy.Proposed: "waited in Review", policy.Refused: "been refused"}
	some := english.Sprintf("%d of %s", s.Count, counted(s.Of, nouns[s.From]))
	switch s.If {
	case IfCondition:
		return some + " may have ended otherwise, depending on a condition that replay cannot check"
	case IfRaised:
		return some + " would have " + verbs[s.To] + " if Read and propose connections were also raised to write"
	}
	return some + " would have " + verbs[s.To]
}

// RejectedSentence goes on from Sentence. It is empty if no reviewer rejected any.
func (s *Shift) RejectedSentence() string {
	if s.Rejected.Count == 0 {
		return ""
	}
	return english.Sprintf("including %d that a reviewer rejected", s.Rejected.Count)
}
