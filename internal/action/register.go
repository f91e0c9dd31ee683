package action

import (
	"cmp"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// OpSet registers an action's effect, or removes it. Only a person does so.
const OpSet change.Op = "set_action"

// EffectChanged names the event of an applied set_action.
const EffectChanged change.Action = "action_effect_changed"

const maxRegistered = 1000

// Patch is the payload of set_action: an effect, or removal.
type Patch struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect,omitempty"`
	Remove bool   `json:"remove,omitzero"`
}

// SetTarget handles set_action.
func SetTarget(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	if err != nil {
		return nil, err
	}
	if patch.Name, err = change.ParseName("name", patch.Name); err != nil {
		return nil, err
	}
	if !patch.Remove {
		patch.Effect, err = change.OneOf("effect", patch.Effect, Effects)
	} else if patch.Effect != "" {
		err = fault.Invalid("effect", "Send either an effect or remove.")
	}
	c.Payload = change.Encode(patch)
	return &setJob{org: org, patch: patch}, err
}

type setJob struct {
	org     id.Org
	patch   Patch
	present Effect
	count   int
}

func (*setJob) Locks() change.Locks { return change.Locks{Org: true} }

func (j *setJob) Read(b *pgx.Batch) {
	queueEffect(b, j.org, j.patch.Name, &j.present)
	change.QueueValue(b, &j.count, `SELECT count(*) FROM actions WHERE org_id = $1`, j.org)
}

func (j *setJob) Plan(*change.Scene) (change.Plan, error) {
	const none = "not registered"
	name, effect := j.patch.Name, j.patch.Effect
	var rows change.Rows
	rows.Compare("Effect", string(cmp.Or(j.present, none)), string(cmp.Or(effect, none)))
	plan := change.Plan{
		Target: name, Summary: "set the effect of " + name, Touches: change.ByPersonOnly(change.Admin),
		Unchanged: effect == j.present, Action: EffectChanged, Write: j.write,
		Preview: change.OneSection(change.Section{Title: "Action " + name, Says: effect.Meaning(), Rows: rows}),
	}
	if j.present == "" && effect != "" && j.count >= maxRegistered {
		plan.Invalid = fault.Invalid("name", "An org registers at most %d actions. Remove one first.", maxRegistered)
	}
	return plan, nil
}

func (j *setJob) write(b *pgx.Batch, _ *change.Stamp) []change.Event {
	if key := change.Fold(j.patch.Name); j.patch.Remove {
		b.Queue(`DELETE FROM actions WHERE org_id = $1 AND name_key = $2`, j.org, key)
	} else {
		b.Queue(`INSERT INTO actions (org_id, name_key, name, effect) VALUES ($1, $2, $3, $4)
			ON CONFLICT (org_id, name_key) DO UPDATE SET effect = excluded.effect`, j.org, key, j.patch.Name, j.patch.Effect)
	}
	return change.Detail(change.Diff[Effect]{Before: j.present, After: j.patch.Effect})
}
