package proposal

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// AskTarget handles ask: a plan that needs a person's yes and writes nothing.
func AskTarget(_ id.Org, c *change.Change) (change.Job, error) {
	if err := c.Takes("body"); err != nil {
		return nil, err
	}
	if c.Body == nil || strings.TrimSpace(*c.Body) == "" {
		return nil, fault.Invalid("body", "body is required: the plan or question for a person to say yes or no to.")
	}
	return askJob{plan: *c.Body}, change.CheckText("body", *c.Body, change.MaxBody)
}

type askJob struct{ plan string }

func (askJob) Locks() change.Locks { return change.Locks{} }

func (askJob) Read(*pgx.Batch) {}

func (j askJob) Plan(*change.Scene) (change.Plan, error) {
	return change.Plan{
		Target:  "a plan",
		Summary: "go ahead with a plan",
		Touches: []change.Touch{{Subject: change.Subject{Effects: policy.EffectGate}, Needs: change.Editor}},
		Preview: change.OneSection(change.Section{
			Title: "Plan", Says: "Approving tells the agent yes. It changes nothing here.", Prose: j.plan,
		}),
		Write: func(*pgx.Batch, *change.Stamp) []change.Event { return nil },
	}, nil
}
