package action

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// lifetime is how long an action has, from when it is proposed, to be approved and claimed.
const lifetime = 7 * 24 * time.Hour

// Offer queues what lets an app claim an approved action.
type Offer func(b *pgx.Batch, stamp *change.Stamp, approved *change.Change)

// Target handles action. A direct one writes nothing: its answer tells the app to go ahead.
func Target(offer Offer) change.Target {
	return func(org id.Org, c *change.Change) (change.Job, error) {
		err := settle(c)
		return &job{org: org, change: c, named: Effect(c.Effect), offer: offer}, err
	}
}

func settle(c *change.Change) (err error) {
	if err := c.Takes("action", "effect", "payload", "before", "after"); err != nil {
		return err
	}
	if c.Action, err = change.ParseName("action", c.Action); err != nil {
		return err
	}
	named := Effect(c.Effect)
	if err := cmp.Or(change.Settle("effect", &named, Effects), checkSide("before", c.Before), checkSide("after", c.After)); err != nil {
		return err
	}
	if c.Effect = string(named); c.Payload == nil {
		c.Payload = jsontext.Value("{}")
	}
	c.Payload, err = change.ParseObject("payload", c.Payload)
	return err
}

func checkSide(field string, text *string) error {
	if text == nil {
		return nil
	}
	return change.CheckText(field, *text, change.MaxBody)
}

type job struct {
	org               id.Org
	change            *change.Change
	named, registered Effect
	offer             Offer
}

func (*job) Locks() change.Locks { return change.Locks{} }

func (j *job) Read(b *pgx.Batch) { queueEffect(b, j.org, j.change.Action, &j.registered) }

func (j *job) Plan(*change.Scene) (change.Plan, error) {
	name := j.change.Action
	plan := change.Plan{
		Target: name, Summary: "carry out " + name, Touches: []change.Touch{j.touch(j.registered)},
		Base: string(j.registered), ExpiresIn: lifetime, Preview: j.preview, Write: j.write,
	}
	switch {
	case j.named == "" || j.named == j.registered:
	case j.registered != "" && Effects.Looser(j.named, j.registered):
		plan.Invalid = fault.Invalid("effect", "effect may only be stricter than %s, which is registered for %s. Leave it out to use that.", j.registered, name)
	default:
		// Both are decided, so naming an effect neither escapes a rule nor earns an Allow.
		plan.Touches = append(plan.Touches, j.touch(j.named))
	}
	return plan, nil
}

func (j *job) touch(effect Effect) change.Touch {
	return change.Touch{Subject: change.Subject{Effects: effect.class(), Tool: j.change.Action}, Args: j.change.Payload, Needs: change.Editor}
}

func (j *job) write(b *pgx.Batch, stamp *change.Stamp) []change.Event {
	if !stamp.Proposal.IsZero() {
		j.offer(b, stamp, j.change)
	}
	return nil
}

func (j *job) preview() change.Preview {
	c := j.change
	preview := change.Preview{Sections: []change.Section{{
		Title: "Action " + c.Action,
		Says:  "The app that asked carries this out, once, with exactly these values. Countersign cannot undo it.",
		Rows:  change.CompareObjects(nil, c.Payload),
	}}}
	if c.Before != nil || c.After != nil {
		preview.Sections = append(preview.Sections, change.Section{
			Title: "Before and after", Says: "This is the app's own account of the change.",
			Text: &change.TextChange{Before: *cmp.Or(c.Before, new("")), After: *cmp.Or(c.After, new(""))},
		})
	}
	switch {
	case j.registered == Destructive || j.named == Destructive:
		preview.Warnings = []string{"This action removes or overwrites something."}
	case j.registered == "":
		preview.Warnings = []string{"Nobody has registered what this action does. An owner or admin can, in Settings."}
	}
	return preview
}
