package rule

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// The events of an applied set_rule.
const (
	ActionAdded   change.Action = "rule_added"
	ActionChanged change.Action = "rule_changed"
	ActionRemoved change.Action = "rule_removed"
)

// CodeDuplicate answers a replacement that would say the same as another rule.
const CodeDuplicate fault.Code = "duplicate-rule"

// Patch is the payload of set_rule. With no id it adds a rule; with one it replaces or removes that rule.
type Patch struct {
	Rule
	Remove bool `json:"remove,omitzero"`
}

// Detail is what the trail keeps of a set_rule.
type Detail struct {
	ID     id.Rule `json:"id"`
	Before *Rule   `json:"before"`
	After  *Rule   `json:"after"`
}

// Target handles set_rule.
func Target(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	switch {
	case err != nil:
	case !patch.Remove:
		err = patch.Check()
	case patch.ID.IsZero():
		err = fault.Invalid("id", "id is required to remove a rule.")
	case patch.Rule != Rule{ID: patch.ID}:
		err = fault.Invalid("remove", "remove goes with an id and nothing else.")
	}
	if err != nil {
		return nil, err
	}
	c.Payload = change.Encode(patch)
	return &job{org: org, patch: patch}, nil
}

type job struct {
	org   id.Org
	patch Patch

	present   []Listed // the rule that the patch names, if there is one
	shown     Page     // the same rule, if agents may know of it
	twin      id.Rule  // a rule that says the same as the patch
	agentName string   // empty if the patch names no agent of this org
}

func (j *job) Locks() change.Locks { return change.Locks{Org: true} }

func (j *job) Read(b *pgx.Batch) {
	if !j.patch.ID.IsZero() {
		QueueByID(b, j.org, []id.Rule{j.patch.ID}, &j.present)
		QueuePage(b, j.org, Query{ID: j.patch.ID, ByAgent: true}, &j.shown)
	}
	if !j.patch.Remove {
		QueueID(b, j.org, &j.patch.Rule, &j.twin)
	}
	if !j.patch.Agent.IsZero() {
		b.Queue(`SELECT coalesce((SELECT name FROM agents WHERE org_id = $1 AND id = $2), '')`, j.org, j.patch.Agent).
			QueryRow(func(row pgx.Row) error { return row.Scan(&j.agentName) })
	}
}

func (j *job) Plan(scene *change.Scene) (change.Plan, error) {
	if scene.IsAgent() && len(j.shown.Items) == 0 {
		j.present = nil
	}
	var before, after *Listed
	plan := change.Plan{Target: "rule", Touches: change.Administrative(change.Admin), Invalid: j.invalid(scene)}
	if len(j.present) > 0 {
		before = &j.present[0]
		plan.Target, plan.Base = before.Verdict.Label()+" rule", change.Digest(string(change.Encode(before.Rule)))
	}
	if !j.patch.Remove {
		after = &Listed{Rule: j.patch.Rule, Says: j.patch.Sentence(j.agentName)}
		plan.Target = after.Verdict.Label() + " rule"
	}
	switch {
	case j.patch.Remove:
		plan.Action, plan.Summary = ActionRemoved, "remove a rule"
	case j.patch.ID.IsZero():
		plan.Action, plan.Summary = ActionAdded, "add a rule"
		plan.Unchanged, plan.Base = !j.twin.IsZero(), j.twin.String()
	default:
		plan.Action, plan.Summary = ActionChanged, "change a rule"
		plan.Unchanged = j.twin == j.patch.ID
	}
	plan.Preview = func() change.Preview { return preview(plan.Target, before, after) }
	plan.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event { return change.Detail(j.write(b, before)) }
	return plan, nil
}

func (j *job) invalid(scene *change.Scene) error {
	switch named := !j.patch.ID.IsZero(); {
	case named && len(j.present) == 0:
		return fault.NotFound("rule").On("id")
	case !j.patch.Agent.IsZero() && j.agentName == "":
		return fault.NotFound("agent").On("agent_id")
	case named && !j.twin.IsZero() && j.twin != j.patch.ID:
		return fault.Conflict(CodeDuplicate, "Another rule already says exactly this. Remove this one instead.")
	case j.twin.IsZero() && j.patch.Ended(scene.Now):
		return fault.Invalid("ends_at", "ends_at has already passed. Give a later time, or none.")
	}
	return nil
}

func (j *job) write(b *pgx.Batch, before *Listed) Detail {
	detail := Detail{ID: j.patch.ID}
	if before != nil {
		detail.Before = &before.Rule
	}
	if j.patch.Remove {
		b.Queue(`DELETE FROM rules WHERE org_id = $1 AND id = $2`, j.org, j.patch.ID)
		return detail
	}
	if detail.ID.IsZero() {
		detail.ID = id.New[id.Rule]()
	}
	detail.After = new(j.patch.Rule)
	detail.After.ID = detail.ID
	queueSave(b, j.org, detail.After)
	return detail
}

func preview(title string, before, after *Listed) change.Preview {
	var shown change.Preview
	row, says := change.Row{Name: "Rule"}, "This removes a rule."
	if before != nil {
		row.Before = &before.Says
		if before.Verdict != Allow {
			shown.Warnings = append(shown.Warnings, "What the present rule holds back may no longer be held back.")
		}
	}
	if after != nil {
		row.After, says = &after.Says, "This adds a rule."
		if before != nil {
			says = "This replaces a rule."
		}
		if after.Verdict == Allow {
			shown.Warnings = append(shown.Warnings, "Changes that a write mode now sends to Review may apply directly.")
		}
	}
	shown.Sections = []change.Section{{Title: title, Says: says, Rows: []change.Row{row}}}
	return shown
}
