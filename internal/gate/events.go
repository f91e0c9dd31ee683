package gate

import (
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
)

// event starts an event about the change.
func (j *judgement) event(actor *change.Caller, action change.Action, proposal id.Proposal) audit.Event {
	event := audit.By(actor, action)
	event.Op, event.Target, event.Proposal = j.change.Op, j.plan.Target, proposal
	event.RestrictedTo, event.Records, event.Touched = j.restrictedTo(), j.records(), j.touched
	return event
}

// decisionEvent is the event that holds the decision and its facts. named, if not empty, replaces action.
func (j *judgement) decisionEvent(action, named change.Action, proposal id.Proposal) audit.Event {
	if named != "" {
		action = named
	}
	event := j.event(&j.view.Caller, action, proposal)
	event.Outcome, event.Because, event.Rules = j.decision.Outcome(), j.decision.Because(), j.rules.IDs
	return event
}

// refuse puts the refusal on the trail.
func (j *judgement) refuse(tx *Tx, proposal id.Proposal) {
	tx.Record(j.decisionEvent(audit.ChangeRefused, j.plan.RefusedAction, proposal))
}

// stamp gives an applied change its id, which the answer names unless nothing is altered.
func (j *judgement) stamp(tx *Tx, answer *change.Answer) *change.Stamp {
	stamp := &change.Stamp{Caller: &j.view.Caller, Change: id.At[id.Event](tx.tick()), Approval: j.approval}
	if !j.plan.Unchanged {
		answer.ChangeID = stamp.Change
	}
	return stamp
}

// write queues an applied change and its events.
func (j *judgement) write(tx *Tx, stamp *change.Stamp) {
	var events []change.Event
	var named change.Action
	if !j.plan.Unchanged {
		events, named = j.plan.Write(tx.Writes, stamp), j.plan.Action
	}
	decision := j.decisionEvent(audit.ChangeApplied, named, stamp.Proposal)
	decision.ID = stamp.Change
	if len(events) > 0 && events[0].Action == "" {
		decision.Detail, events = events[0].Detail, events[1:]
	}
	tx.Record(decision)
	for _, e := range events {
		event := j.event(stamp.Caller, e.Action, stamp.Proposal)
		event.Detail = e.Detail
		tx.Record(event)
	}
}
