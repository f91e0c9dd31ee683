package gate

import "countersign/internal/change"

// With returns the same gate for one op, handled by this target. It is for a caller that must hand its job
// something no Change may hold, such as a secret, or that needs the job back afterwards.
func (g *Gate) With(op change.Op, target change.Target) *Gate {
	only := *g
	only.targets = change.Targets{op: target}
	return &only
}
