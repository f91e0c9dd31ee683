package rule

import (
	"cmp"
	"fmt"
	"strings"

	"countersign/internal/change"
)

var opPhrases = map[change.Op]string{
	change.OpCreate:        "create records",
	change.OpUpdate:        "update records",
	change.OpSplice:        "splice records",
	change.OpMove:          "move records",
	change.OpSetStatus:     "change the status of records",
	change.OpDelete:        "delete records",
	change.OpPurge:         "purge records",
	change.OpMerge:         "merge records",
	change.OpSetVisibility: "change the visibility of records",
	change.OpSetKind:       "change the kind of records",
	change.OpPost:          "post records",
	change.OpCancel:        "cancel posted records",
	change.OpDefineKind:    "define kinds",
	change.OpSetSetting:    "change settings",
	change.OpSetMember:     "change members",
	change.OpSetAgent:      "change agents",
	change.OpSetRule:       "change rules",
	change.OpSetFolder:     "change what agents may do in folders",
	change.OpAsk:           "put a plan forward",
	change.OpCall:          "call tools",
	change.OpAction:        "carry out actions",
}

var effectPhrases = map[string]string{
	"create":         "create anything",
	"edit":           "edit anything",
	"final":          "do anything that cannot be undone",
	"destructive":    "delete or archive anything",
	"administrative": "change the org's set-up",
	"scope":          "change the path, kind or visibility of records",
	"schema":         "define kinds",
	"structure":      "change structural records",
	"gate":           "do anything that needs a person's yes",
}

// OpPhrase completes "Agents may …" for an op that a rule can name.
func OpPhrase(op change.Op) string { return opPhrases[op] }

// EffectPhrase completes "Agents may …" for an effect.
func EffectPhrase(effect string) string { return effectPhrases[effect] }

// Sentence says in plain words what the rule does. The name is that of its agent, if it has one.
func (r *Rule) Sentence(agentName string) string {
	who := "Agents"
	if !r.Agent.IsZero() {
		who = cmp.Or(agentName, "One agent")
	}
	var text string
	switch r.Verdict {
	case Allow:
		text = who + " may " + r.act() + " without asking"
	case Ask:
		text = who + " must ask" + r.quorum() + " to " + r.act()
	default:
		text = who + " may never " + r.act()
	}
	if r.When != "" {
		text += " when " + strings.ReplaceAll(r.When, "\n", " ")
	}
	if r.EndsAt != nil {
		text += ", until " + r.EndsAt.UTC().Format("2 January 2006, 15:04 UTC")
	}
	return text + "."
}

func (r *Rule) act() string {
	act := cmp.Or(opPhrases[r.Op], effectPhrases[r.Effect], "change anything")
	switch {
	case r.Tool != "" && r.Op != "":
		act += " named " + r.Tool
	case r.Tool != "" && r.Effect != "":
		act += " with " + r.Tool
	case r.Tool != "":
		act = "use " + r.Tool
	}
	if r.Kind != "" {
		act += " of the kind " + r.Kind
	}
	if r.Path != "" {
		act += " in " + r.Path
	}
	if r.Op != "" && r.Effect != "" {
		act += " where the effect is " + r.Effect
	}
	return act
}

func (r *Rule) quorum() string {
	switch {
	case r.Approvers > 1 && r.OtherPerson:
		return fmt.Sprintf(" %d people, not counting the agent's own person,", r.Approvers)
	case r.Approvers > 1:
		return fmt.Sprintf(" %d people", r.Approvers)
	case r.OtherPerson:
		return " someone other than the agent's own person"
	}
	return ""
}
