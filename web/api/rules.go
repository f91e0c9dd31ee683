package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/rule"
	"countersign/internal/wire"
)

// MountRules adds the calls about rules.
func (a *API) MountRules() {
	route(a, op{pattern: "GET /api/rules", id: "list-rules", summary: "List rules, newest first"}, a.listRules)
	route(a, op{pattern: "POST /api/rules", id: "add-rule", waits: true, summary: "Add a rule", status: http.StatusCreated}, a.addRule)
	route(a, op{pattern: "GET /api/rules/{id}", id: "read-rule", summary: "Read a rule"}, a.readRule)
	route(a, op{pattern: "PUT /api/rules/{id}", id: "replace-rule", waits: true, summary: "Replace a rule"}, a.replaceRule)
	route(a, op{pattern: "DELETE /api/rules/{id}", id: "remove-rule", waits: true, summary: "Remove a rule"}, a.removeRule)
}

// OnRule is embedded in the input of a call about one rule.
type OnRule struct {
	Call
	ID string `path:"id"`
}

// removal answers a call that took something away.
type removal struct {
	Removed bool `json:"removed"`
}

// ruleList has a name of its own because OpenAPI would give it that of the list of records.
type ruleList wire.List[rule.Listed]

type listRulesInput struct {
	Call
	Paging
	Agent string `query:"agent_id" doc:"Only this agent's own rules."`
}

func (a *API) listRules(ctx context.Context, in *listRulesInput) (ruleList, error) {
	after, afterErr := queryID[id.Rule]("after", in.After)
	agent, agentErr := queryID[id.Agent]("agent_id", in.Agent)
	page, err := a.rulePage(ctx, &in.Call, rule.Query{Agent: agent, After: after, Limit: in.Limit})
	return ruleList{Items: page.Items, Next: page.Next.String()}, cmp.Or(err, afterErr, agentErr)
}

func (a *API) rulePage(ctx context.Context, c *Call, query rule.Query) (page rule.Page, err error) {
	query.ByAgent = c.credential.ClaimsAgent()
	_, err = a.reader.Read(ctx, c.credential, func(b *change.Batch) { rule.QueuePage(b, c.credential.Org, query, &page) })
	return page, err
}

func (a *API) readRule(ctx context.Context, in *OnRule) (rule.Listed, error) {
	ruleID, idErr := pathID[id.Rule]("rule", in.ID)
	page, err := a.rulePage(ctx, &in.Call, rule.Query{ID: ruleID, Limit: 1})
	if err != nil || idErr != nil || len(page.Items) == 0 {
		return rule.Listed{}, cmp.Or[error](err, fault.NotFound("rule"))
	}
	return page.Items[0], nil
}

type addRuleInput struct {
	Call
	Sends[rule.Rule]
}

func (a *API) addRule(ctx context.Context, in *addRuleInput) (rule.Listed, error) {
	if !in.sent.ID.IsZero() {
		return rule.Listed{}, fault.Invalid("id", "id does not go with a new rule. To replace a rule, PUT it to /api/rules/{id}.")
	}
	if err := cmp.Or(a.apply(ctx, &in.Call, change.With(change.OpSetRule, rule.Patch{Rule: in.sent})), in.sent.Check()); err != nil {
		return rule.Listed{}, err
	}
	var added id.Rule
	if _, err := a.reader.Read(ctx, in.credential, func(b *change.Batch) { rule.QueueID(b, in.credential.Org, &in.sent, &added) }); err != nil {
		return rule.Listed{}, err
	}
	return a.readRule(ctx, &OnRule{Call: in.Call, ID: added.String()})
}

// ruleReplacement takes a rule back as it was read.
type ruleReplacement struct {
	rule.Rule
	AgentName string `json:"agent,omitempty" doc:"The agent's name, which goes only with its agent_id."`
	Says      string `json:"says,omitempty" doc:"Ignored."`
}

type replaceRuleInput struct {
	OnRule
	Sends[ruleReplacement]
}

func (a *API) replaceRule(ctx context.Context, in *replaceRuleInput) (rule.Listed, error) {
	ruleID, err := pathID[id.Rule]("rule", in.ID)
	if err != nil {
		return rule.Listed{}, err
	}
	if in.sent.ID = cmp.Or(in.sent.ID, ruleID); in.sent.ID != ruleID {
		return rule.Listed{}, fault.Invalid("id", "id is not the one in the address.")
	}
	if in.sent.AgentName != "" && in.sent.Agent.IsZero() {
		return rule.Listed{}, fault.Invalid("agent", "agent goes only with agent_id. Leave both out for a rule for the whole org.")
	}
	if err := a.apply(ctx, &in.Call, change.With(change.OpSetRule, rule.Patch{Rule: in.sent.Rule})); err != nil {
		return rule.Listed{}, err
	}
	return a.readRule(ctx, &in.OnRule)
}

func (a *API) removeRule(ctx context.Context, in *OnRule) (removal, error) {
	ruleID, err := pathID[id.Rule]("rule", in.ID)
	if err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetRule, rule.Patch{Rule: rule.Rule{ID: ruleID}, Remove: true}))
	}
	return removal{Removed: true}, err
}
