package audit

import "countersign/internal/policy"

// Decide decides a change that touched these things. The strictest outcome holds.
func Decide(touched []Touched) (decision policy.Decision) {
	for i := range touched {
		if next := policy.Decide(&touched[i].Facts); i == 0 {
			decision = next
		} else {
			decision = decision.And(next)
		}
	}
	return decision
}

// Holds lists the code that decided the event, then every other one that held. It is empty unless the event is a decision.
func (e *Event) Holds() []policy.Because {
	switch decision := Decide(e.Touched); e.Because {
	case "":
		return nil
	case decision.Because():
		return decision.Holds()
	default:
		return []policy.Because{e.Because} // its facts are in a format that this release does not know
	}
}
