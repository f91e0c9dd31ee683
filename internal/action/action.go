// Package action is the target of changes that an outside app carries out, and the effects that an org registers for them.
package action

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Effect is a class of change that an action can have.
type Effect string

// The effects of actions.
const (
	Create      Effect = "create"
	Edit        Effect = "edit"
	Final       Effect = "final"
	Destructive Effect = "destructive"
)

// Effects lists them, strictest first. An unknown stored one reads as destructive.
var Effects = policy.Scale[Effect]{Destructive, Final, Edit, Create}

// Meaning says in one sentence how an action with the effect is treated. No effect means that it is not registered.
func (e Effect) Meaning() string {
	if e == "" {
		return "It is not registered, so it always waits in Review."
	}
	return [...]string{
		"It removes or overwrites something, so it always waits in Review.",
		"It cannot be taken back, so it waits in Review unless Agent posting is on autopilot.",
		"It alters something, and may go ahead directly in Normal write mode.",
		"It only adds something, and may go ahead directly in Normal or Creates only write mode.",
	}[Effects.Rank(e)]
}

// class is the effect as the policy knows it. What is not registered needs a person's yes, as a plan does.
func (e Effect) class() policy.Effects {
	if e == "" {
		return policy.EffectGate
	}
	class, _ := policy.ParseEffect(string(Effects.Read(e)))
	return class
}

// Registered is an action's name and its effect.
type Registered struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect" enum:"create,edit,final,destructive"`
}

// QueueList reads an org's registered actions by name.
func QueueList(b *pgx.Batch, org id.Org, into *[]Registered) {
	change.QueueAll(b, into, func(r *Registered) []any { return []any{&r.Name, &r.Effect} },
		`SELECT name, effect FROM actions WHERE org_id = $1 ORDER BY name_key`, org)
}

// queueEffect reads an action's effect, which is empty if it is not registered.
func queueEffect(b *pgx.Batch, org id.Org, name string, into *Effect) {
	*into = ""
	change.QueueValue(b, into, `SELECT effect FROM actions WHERE org_id = $1 AND name_key = $2`, org, change.Fold(name))
}
