// Package rule holds an org's Allow, Ask and Never rules, and finds the ones that match a change.
package rule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Verdict is what a rule says about the changes that it matches.
type Verdict string

// The verdicts.
const (
	Never Verdict = "never"
	Ask   Verdict = "ask"
	Allow Verdict = "allow"
)

// Verdicts lists the verdicts, strictest first. An unknown stored verdict reads as Never.
var Verdicts = policy.Scale[Verdict]{Never, Ask, Allow}

// Label is the verdict's name on a page.
func (v Verdict) Label() string { return [...]string{"Never", "Ask", "Allow"}[Verdicts.Rank(v)] }

// The limits on a rule.
const (
	MaxCondition = 4000 // bytes
	MaxApprovers = 5
)

// Rule matches the changes that meet all that it names.
type Rule struct {
	ID          id.Rule    `json:"id,omitzero"`
	Verdict     Verdict    `json:"verdict,omitempty" required:"true" doc:"allow, ask or never."`
	Agent       id.Agent   `json:"agent_id,omitzero" doc:"The one agent that the rule is for. Left out, it is for the whole org."`
	Op          change.Op  `json:"op,omitempty"`
	Effect      string     `json:"effect,omitempty"`
	Kind        string     `json:"kind,omitempty" doc:"A kind of record, or a glob."`
	Path        string     `json:"path,omitempty" doc:"A record, a folder with all that is inside it, or a glob."`
	Tool        string     `json:"tool,omitempty" doc:"The name of a tool or an action, or a glob."`
	When        string     `json:"when,omitempty" doc:"A CEL condition over before, after and args, such as after.fields.total > 1000."`
	EndsAt      *time.Time `json:"ends_at,omitzero"`
	Approvers   int        `json:"approvers,omitzero" doc:"For an Ask rule: how many people must approve, from 1 to 5."`
	OtherPerson bool       `json:"other_person,omitzero" doc:"For an Ask rule: the person that the agent acts for does not count."`
}

// Ended reports whether the rule's end time has come.
func (r *Rule) Ended(now time.Time) bool { return r.EndsAt != nil && !now.Before(*r.EndsAt) }

// Check refuses a rule that could not work as it is written, and brings the rest to their stored form.
func (r *Rule) Check() (err error) {
	if r.Verdict, err = change.OneOf("verdict", r.Verdict, Verdicts); err != nil {
		return err
	}
	r.When = strings.TrimSpace(strings.ReplaceAll(r.When, "\r\n", "\n"))
	return cmp.Or(
		change.Settle("op", &r.Op, change.AgentOps),
		change.Settle("effect", &r.Effect, policy.AllEffects.Names()),
		settleGlob("kind", &r.Kind, change.ParseName),
		settleGlob("path", &r.Path, change.ParsePath),
		settleGlob("tool", &r.Tool, parseTool),
		r.checkReach(),
		checkCondition(r.When),
		r.settleEnd(),
		r.settleQuorum(),
	)
}

func parseTool(field, raw string) (string, error) {
	return strings.TrimSpace(raw), change.CheckText(field, raw, change.MaxPath)
}

var (
	toolOps  = []change.Op{change.OpCall, change.OpAction}
	setupOps = []change.Op{change.OpSetSetting, change.OpSetMember, change.OpSetAgent, change.OpSetRule, change.OpSetFolder}
)

// checkReach refuses parts that no change has together: such a rule would look like a guard and be none.
func (r *Rule) checkReach() error {
	recordless := slices.Contains(toolOps, r.Op) || slices.Contains(setupOps, r.Op)
	switch {
	case r.Tool != "" && (r.Path != "" || r.Kind != ""):
		return fault.Invalid("tool", "tool does not go with path or kind, which are for records. Make two rules.")
	case r.Tool != "" && r.Op != "" && !slices.Contains(toolOps, r.Op):
		return fault.Invalid("tool", "tool goes only with op call or action, so this rule would match nothing.")
	case r.Path != "" && (recordless || r.Op == change.OpDefineKind):
		return fault.Invalid("path", "path is for records, and op %s touches none, so this rule would match nothing.", r.Op)
	case r.Kind != "" && recordless:
		return fault.Invalid("kind", "kind is for records, and op %s touches none, so this rule would match nothing.", r.Op)
	}
	return nil
}

func (r *Rule) settleEnd() error {
	if r.EndsAt == nil {
		return nil
	}
	r.EndsAt = new(r.EndsAt.UTC().Truncate(time.Microsecond))
	if year := r.EndsAt.Year(); year < 1 || year > 9999 {
		return fault.Invalid("ends_at", "ends_at must be a time such as 2027-01-31T09:00:00Z.")
	}
	return nil
}

func (r *Rule) settleQuorum() error {
	switch {
	case r.Approvers < 0 || r.Approvers > MaxApprovers:
		return fault.Invalid("approvers", "approvers must be from 1 to %d.", MaxApprovers)
	case r.Verdict == Ask:
		r.Approvers = max(r.Approvers, 1)
	case r.Approvers > 1:
		return fault.Invalid("approvers", "approvers goes only with verdict ask.")
	case r.OtherPerson:
		return fault.Invalid("other_person", "other_person goes only with verdict ask.")
	default:
		r.Approvers = 0
	}
	return nil
}
