package gate

import (
	"cmp"
	"slices"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/rule"
)

// judgement is one planned change, for one caller, with its facts and decision.
type judgement struct {
	view     *access.View
	change   *change.Change
	plan     change.Plan
	touched  []audit.Touched
	rules    rule.Found
	decision policy.Decision
}

// judge plans a job that has been read, and decides it as a new change with no approval.
func judge(view *access.View, c *change.Change, job change.Job) (*judgement, error) {
	plan, err := job.Plan(view.Scene())
	if err != nil {
		return nil, err
	}
	j := &judgement{view: view, change: c, plan: plan, touched: make([]audit.Touched, len(plan.Touches))}
	for i := range plan.Touches {
		touch := &plan.Touches[i]
		touch.Op = c.Op
		j.touched[i] = audit.Touched{Subject: touch.Subject, Facts: view.Facts(touch, &j.rules)}
	}
	j.amend(func(f *policy.Facts) {
		f.Unchanged = plan.Unchanged
		f.Trusted = f.Trusted && c.Origin == ""
	})
	return j, nil
}

// amend alters the facts of every touched thing and decides again.
func (j *judgement) amend(alter func(f *policy.Facts)) {
	for i := range j.touched {
		alter(&j.touched[i].Facts)
	}
	j.decision = audit.Decide(j.touched)
}

// counts reports whether this person's approval counts for the change.
func (j *judgement) counts(person change.Person) bool {
	return j.plan.MayApprove(person) && (!j.rules.OtherPerson || person.ID != j.view.Person.ID)
}

// counted keeps one approval for each person whose approval counts.
func (j *judgement) counted(approvals []change.Approval) (counted []change.Approval) {
	for _, a := range approvals {
		if j.counts(a.By) && !slices.ContainsFunc(counted, func(b change.Approval) bool { return b.By.ID == a.By.ID }) {
			counted = append(counted, a)
		}
	}
	return counted
}

// needed is how many different people must approve.
func (j *judgement) needed() int { return max(j.rules.Approvers, 1) }

// keepQuorum stops a reviewer's edit from shedding the approvers that the change needed before it.
func (j *judgement) keepQuorum(before proposal.Quorum) {
	j.rules.Approvers, j.rules.OtherPerson = max(j.rules.Approvers, before.Approvers), j.rules.OtherPerson || before.OtherPerson
}

// approve decides again as approved if there are enough approvals, and returns the last of them.
func (j *judgement) approve(approvals []change.Approval) *change.Approval {
	counted := j.counted(approvals)
	if len(counted) < j.needed() {
		return nil
	}
	j.amend(func(f *policy.Facts) { f.Approved = true })
	return &counted[len(counted)-1]
}

// objection is the error to answer in place of the decision, if there is one.
// An outright refusal comes first, because these errors tell what the target holds.
func (j *judgement) objection() error {
	switch {
	case j.decision.Barred():
		return nil
	case j.plan.Invalid != nil:
		return j.plan.Invalid
	case !j.view.IsAgent() && !j.plan.Unchanged:
		return j.plan.Stale
	}
	return nil
}

func (j *judgement) answer() change.Answer {
	view := j.view
	answer := change.Answer{
		Status: j.decision.Outcome(), Because: j.decision.Because(), AgentWrites: view.Org.AgentWrites, WritePolicy: view.WritePolicy,
	}
	answer.Message = answer.Because.Sentence(view.Org.Name)
	if !view.MayReadAll(j.plan.Touches) {
		return answer
	}
	if answer.Status == policy.Applied {
		answer.SHA = j.plan.SHA
	} else {
		answer.Also = j.decision.Holds()[1:]
	}
	if view.IsAgent() && j.plan.Effects().Has(policy.EffectFinal) {
		answer.PostingMode = view.Org.AgentPosting.Mode(view.Choice)
	}
	return answer
}

// restrictedTo is the one person, besides owners and admins, who may read about the change. It is zero if all may.
func (j *judgement) restrictedTo() (author id.Account) {
	for i := range j.plan.Touches {
		author = restrictedToBoth(author, j.plan.Touches[i].RestrictedTo, j.view.Person)
	}
	return author
}

// restrictedToBoth joins two restrictions. With two authors it names the actor, who must be an owner or admin to read both.
func restrictedToBoth(a, b id.Account, actor change.Person) id.Account {
	if a.IsZero() || b.IsZero() || a == b {
		return cmp.Or(a, b)
	}
	return actor.ID
}

func (j *judgement) reach() proposal.Reach {
	reach := proposal.Reach{Records: j.records(), RestrictedTo: j.restrictedTo()}
	for _, touched := range j.touched {
		if touched.Path != "" {
			reach.Paths = append(reach.Paths, touched.Path)
		}
	}
	return reach
}

func (j *judgement) records() (records []id.Record) {
	for i := range j.plan.Touches {
		if record := j.plan.Touches[i].Record; !record.IsZero() && !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}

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

// write queues an applied change and its events. stamp.Change must be set.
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
