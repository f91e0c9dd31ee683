package policy

import "math/bits"

// Outcome is how a change ends.
type Outcome string

// The outcomes.
const (
	Refused  Outcome = "refused"
	Proposed Outcome = "proposed"
	Applied  Outcome = "applied"
)

// Decision is the set of rows that hold for a change. The zero Decision refuses.
type Decision struct{ rows rowSet }

// Decide is the one decision function, for every door and every page.
func Decide(f *Facts) Decision {
	var rows rowSet
	rows.add(rowPermission, !f.Permitted)
	if f.ByPerson {
		rows.add(rowPosted, !f.SparesPosted)
		rows.add(rowUnchanged, f.Unchanged)
		return Decision{rows | rowPerson}
	}
	rows.add(rowCapability, !f.Granted)
	rows.add(rowNeverRule, f.Rules&(RulesChecked|MatchNever) != RulesChecked)
	if f.OnlyReads {
		return Decision{rows | rowRead}
	}

	effects := f.Effects
	if effects == 0 || effects > AllEffects {
		effects = AllEffects
	}
	rows |= refusals(f, effects) | waits(f, effects) | modeRows(f, effects)
	rows.add(rowUnchanged, f.Unchanged)
	rows.add(rowApproved, f.Approved)
	rows.add(rowAlreadyRejected, !f.NotRejected)
	rows.add(rowQueueFull, !f.QueueHasRoom)
	return Decision{rows}
}

func refusals(f *Facts, effects Effects) (rows rowSet) {
	rows.add(rowReadOnly, f.Scope != ScopeWrite && f.Scope != ScopePropose)
	rows.add(rowCapability, f.Capability != CapabilityWrite && f.Capability != CapabilityPropose)
	rows.add(rowPersonOnly, !f.OpenToAgents)
	rows.add(rowPosted, !f.SparesPosted)
	rows.add(rowAcceptedText, !f.SparesAccepted)
	rows.add(rowAutopilotForbidden, effects.Has(EffectFinal) && f.Choice == ChoseAutopilot && f.Posting.Mode(f.Choice) != PostingAutopilot)
	return rows
}

func waits(f *Facts, effects Effects) (rows rowSet) {
	rows.add(rowAgentWritesOff, f.AgentWrites != On)
	rows.add(rowWritePolicy, f.WritePolicy != PolicyConflicts)
	rows.add(rowProposeOnly, f.Scope == ScopePropose)
	rows.add(rowFolder, f.Capability == CapabilityPropose)
	rows.add(rowAlwaysAsks, effects.Has(alwaysAsks))
	rows.add(rowAboveOpen, f.Visibility != Open)
	switch f.Shape {
	case ShapeNewDoc, ShapeCurrentEdit, ShapeNone:
	case ShapeDelete:
		rows |= rowAlwaysAsks
	case ShapeTakenAddress:
		rows |= rowTakenAddress
	case ShapeReplacesDoc:
		rows |= rowReplacesDoc
	default:
		rows |= rowStaleEdit
	}
	rows.add(rowUntrustedOrigin, !f.Trusted)
	rows.add(rowApprovalRequired, effects.Has(EffectFinal) && f.Posting.Mode(f.Choice) != PostingAutopilot)
	rows.add(rowAskRule, f.Rules&MatchAsk != 0)
	rows.add(rowSessionBudget, !f.BudgetLeft)
	rows.add(rowDailyLimit, !f.DailyLeft)
	return rows
}

// modeRows gives the row by which the write mode holds a change back or lets it through.
func modeRows(f *Facts, effects Effects) rowSet {
	switch {
	case f.WriteMode == ModeNormal, f.WriteMode == ModeCreatesOnly && effects == EffectCreate:
		return rowWriteMode
	case f.Rules&MatchAgentAllow != 0, f.Rules&MatchOrgAllow != 0 && f.FollowsDefault:
		return rowAllowRule
	case f.WriteMode == ModeCreatesOnly:
		return rowCreatesOnly
	default:
		return rowAskFirst
	}
}

// And joins the decisions about two things that one change touches; the strictest holds.
func (d Decision) And(other Decision) Decision {
	if d.rows == 0 || other.rows == 0 {
		return Decision{}
	}
	const needBoth = rowUnchanged | rowApproved
	return Decision{(d.rows|other.rows)&^needBoth | d.rows&other.rows&needBoth}
}

// first is the row that gives the outcome.
func (d Decision) first() rowSet {
	row := d.rows & -d.rows
	if row == 0 {
		return rowPermission
	}
	if instead := d.rows & replacingRows; row&waitingRows != 0 && instead != 0 {
		return instead & -instead
	}
	return row
}

// Outcome says how the change ends.
func (d Decision) Outcome() Outcome {
	switch row := d.first(); {
	case row&(refusingRows|replacingRows) != 0:
		return Refused
	case row&waitingRows != 0:
		return Proposed
	default:
		return Applied
	}
}

// Because is the code of the row that gave the outcome.
func (d Decision) Because() Because { return table[bits.TrailingZeros64(uint64(d.first()))].code }

// Holds lists the deciding code, then every other one that refuses the change or makes it wait:
// all that would have to change for it to apply directly.
func (d Decision) Holds() []Because {
	first := d.first()
	others := d.rows & (refusingRows | waitingRows)
	if d.rows&waitingRows != 0 {
		others |= d.rows & replacingRows
	}
	codes := []Because{d.Because()}
	for others &^= first; others != 0; others &= others - 1 {
		codes = append(codes, table[bits.TrailingZeros64(uint64(others))].code)
	}
	return codes
}

// Barred reports a refusal that no approval lifts, as opposed to one that stands in for a proposal.
func (d Decision) Barred() bool { return d.first()&refusingRows != 0 }

// Direct reports that an agent's change applies with no person's approval. Only these count against limits.
func (d Decision) Direct() bool { return d.first()&(rowAllowRule|rowWriteMode) != 0 }
