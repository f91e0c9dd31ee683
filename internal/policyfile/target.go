package policyfile

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

const (
	// Op applies the policy file in a change's body. Only a person does that.
	Op change.Op = "set_policy"
	// ActionApplied is the event of an applied file. Each of its steps follows, under its own action.
	ActionApplied change.Action = "policy_file_applied"
)

// Target handles set_policy by handing each step to its own target, all in one transaction.
func Target(targets change.Targets) change.Target {
	return func(org id.Org, c *change.Change) (change.Job, error) {
		if err := c.Takes("body"); err != nil {
			return nil, err
		}
		if c.Body == nil {
			return nil, fault.Invalid("body", "body is required: it is the policy file.")
		}
		f, err := parse(*c.Body)
		return &job{targets: targets, org: org, file: f}, err
	}
}

type job struct {
	targets change.Targets
	org     id.Org
	file    *file

	present Present
	steps   []Step
	jobs    []change.Job // one for each step
}

func (*job) Locks() change.Locks { return change.Locks{Org: true} }

func (j *job) Read(b *pgx.Batch) {
	j.present.queue(b, j.org)
	for _, step := range j.jobs {
		step.Read(b)
	}
}

func (j *job) Plan(scene *change.Scene) (change.Plan, error) {
	plan := change.Plan{Target: "policy file", Touches: change.ByPersonOnly(change.Admin), Action: ActionApplied}
	if scene.IsAgent() || !scene.Person.Administers() {
		return plan, nil // it is refused, whatever it says
	}
	j.present.settings, j.present.now = scene.Org.Settings, scene.Now
	steps, err := j.present.steps(j.file)
	if err != nil {
		return plan, err
	}
	if !slices.EqualFunc(steps, j.steps, func(a, b Step) bool { return string(a.Change.Payload) == string(b.Change.Payload) }) {
		return plan, cmp.Or(j.prepare(steps), change.ErrAgain)
	}
	parts := make([]change.Plan, len(j.jobs))
	for i, step := range j.jobs {
		if parts[i], err = step.Plan(scene); cmp.Or(err, parts[i].Invalid) != nil {
			return plan, lines{start: steps[i].Line}.place(cmp.Or(err, parts[i].Invalid))
		}
	}
	plan.Unchanged = len(parts) == 0
	plan.Write = func(b *pgx.Batch, stamp *change.Stamp) []change.Event { return write(b, stamp, parts) }
	return plan, nil
}

func (j *job) prepare(steps []Step) error {
	j.steps, j.jobs = steps, nil
	for _, step := range steps {
		prepared, err := j.targets[step.Change.Op](j.org, &step.Change)
		if err != nil {
			return lines{start: step.Line}.place(err)
		}
		j.jobs = append(j.jobs, prepared)
	}
	return nil
}

func write(b *pgx.Batch, stamp *change.Stamp, parts []change.Plan) []change.Event {
	events := change.Detail(struct {
		Changes int `json:"changes"`
	}{len(parts)})
	for i := range parts {
		for _, event := range parts[i].Write(b, stamp) {
			// The event's own target is the file, so its detail says what the step was about.
			events = append(events, change.Event{Action: cmp.Or(event.Action, parts[i].Action), Detail: change.Encode(struct {
				Target string         `json:"target"`
				Rest   jsontext.Value `json:",embed"`
			}{parts[i].Target, event.Detail})})
		}
	}
	return events
}
