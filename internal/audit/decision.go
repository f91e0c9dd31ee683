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
