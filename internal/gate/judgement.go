package gate

import (
	"slices"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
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
	approval *change.Approval // the last of those that the decision rests on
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

// approve decides again as approved if there are enough approvals.
func (j *judgement) approve(approvals []change.Approval) {
	if counted := j.counted(approvals); len(counted) >= j.needed() {
		j.approval = &counted[len(counted)-1]
		j.amend(func(f *policy.Facts) { f.Approved = true })
	}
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
	if j.plan.Notice != "" && answer.Status != policy.Refused {
		answer.Message += " " + j.plan.Notice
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

func (j *judgement) preview() change.Preview {
	if j.plan.Preview == nil {
		return change.Preview{Sections: []change.Section{{Title: j.plan.Target, Says: "There is nothing here for this change to act on."}}}
	}
	return j.plan.Preview()
}
