package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// ActionChanged is the event of a change to an agent.
const ActionChanged change.Action = "agent_changed"

// Changes is what can be changed about an agent. What it leaves out stays as it is.
type Changes struct {
	WriteMode      change.Nullable[policy.WriteMode] `json:"write_mode,omitzero" doc:"normal, creates_only or ask_first; null follows the org's default."`
	Posting        *bool                             `json:"posting,omitzero"`
	Administration *bool                             `json:"administration,omitzero"`
	SessionBudget  change.Nullable[int]              `json:"session_budget,omitzero" doc:"A budget of the agent's own; null is none."`
	OrgBudget      bool                              `json:"org_budget,omitzero" doc:"true goes back to the org's session budget."`
	Upstreams      *[]id.Upstream                    `json:"upstreams,omitzero" doc:"All the upstreams that it is given, each with its credential. Only an owner or admin changes these."`
}

// Patch is the payload of set_agent.
type Patch struct {
	Agent id.Agent `json:"agent_id"`
	Changes
}

// Target handles set_agent.
func Target(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	err = cmp.Or(err,
		change.Settle("write_mode", patch.WriteMode.Value, policy.WriteModes), change.CheckLimit("session_budget", patch.SessionBudget.Value))
	switch {
	case err != nil:
		return nil, err
	case patch.Agent.IsZero():
		return nil, fault.Invalid("agent_id", "agent_id is required.")
	case patch.OrgBudget && patch.SessionBudget.Sent:
		return nil, fault.Invalid("org_budget", "Send either org_budget or session_budget.")
	}
	if patch.Upstreams != nil {
		slices.SortFunc(*patch.Upstreams, id.Upstream.Compare)
		*patch.Upstreams = slices.Compact(*patch.Upstreams)
	}
	c.Payload = change.Encode(patch)
	return &agentJob{org: org, patch: patch}, nil
}

// On returns the agent that the changes lead to.
func (c *Changes) On(a change.Agent) change.Agent {
	a.WriteMode = *cmp.Or(c.WriteMode.Or(&a.WriteMode), new(policy.WriteMode))
	a.Posting = *cmp.Or(c.Posting, &a.Posting)
	a.Administration = *cmp.Or(c.Administration, &a.Administration)
	a.Upstreams = *cmp.Or(c.Upstreams, &a.Upstreams)
	if c.OrgBudget || c.SessionBudget.Sent {
		a.OwnBudget, a.SessionBudget = c.SessionBudget.Sent, c.SessionBudget.Value
	}
	return a
}

// LoosensMode reports whether only an owner or admin may set this write mode: it is looser than the org's default.
func LoosensMode(mode policy.WriteMode, org *change.Settings) bool {
	return mode != "" && policy.WriteModes.Looser(mode, org.DefaultWriteMode)
}

type agentJob struct {
	org       id.Org
	patch     Patch
	agent     *Agent
	upstreams []upstreamName // all of the org's, by name
}

type upstreamName struct {
	id   id.Upstream
	name string
}

func (*agentJob) Locks() change.Locks { return change.Locks{Org: true} }

func (j *agentJob) Read(b *pgx.Batch) {
	QueueGet(b, j.org, j.patch.Agent, &j.agent)
	change.QueueAll(b, &j.upstreams, func(u *upstreamName) []any { return []any{&u.id, &u.name} },
		`SELECT id, name FROM upstreams WHERE org_id = $1 ORDER BY name`, j.org)
}

func (j *agentJob) Plan(scene *change.Scene) (change.Plan, error) {
	if j.agent == nil {
		return change.Missing("agent", change.Administrative(change.Viewer)), nil
	}
	org := &scene.Org.Settings
	before, after := j.agent.Agent, j.patch.On(j.agent.Agent)
	was, will := j.describe(&before), j.describe(&after)
	var rows change.Rows
	rows.Compare("Write mode", was.WriteMode, will.WriteMode)
	rows.Compare("May post", change.YesNo(was.Posting), change.YesNo(will.Posting))
	rows.Compare("May administer", change.YesNo(was.Administration), change.YesNo(will.Administration))
	rows.Compare("Session budget", was.SessionBudget, will.SessionBudget)
	rows.Compare("Upstreams, each with its credential", listText(was.Upstreams), listText(will.Upstreams))

	needs := j.agent.ManagedBy(scene.Person.ID)
	widerBudget := org.SessionBudget != nil && change.Below(*org.SessionBudget, after.Budget(org))
	if after.WriteMode != before.WriteMode && LoosensMode(after.WriteMode, org) || was.SessionBudget != will.SessionBudget && widerBudget ||
		!slices.Equal(was.Upstreams, will.Upstreams) {
		needs = change.Admin
	}
	var invalid error
	if len(will.Upstreams) < len(after.Upstreams) {
		invalid = fault.Invalid("upstreams", "upstreams holds an id that is not of one of this org's upstreams.")
	}
	return change.Plan{
		Target: before.Name, Summary: "change what " + before.Name + " may do", Action: ActionChanged,
		Touches: change.Administrative(needs), Base: string(change.Encode(rows)), Unchanged: len(rows) == 0, Invalid: invalid,
		Preview: change.OneSection(change.Section{Title: before.Name + ", acting for " + j.agent.Person.Name, Rows: rows}),
		Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			b.Queue(`UPDATE agents SET write_mode = nullif($2, ''), posting = $3, administration = $4, own_budget = $5, session_budget = $6,
				upstreams = coalesce($7::uuid[], '{}') WHERE id = $1`, after.ID, after.WriteMode, after.Posting, after.Administration, after.OwnBudget, after.SessionBudget, after.Upstreams)
			return change.Detail(change.Diff[description]{Before: was, After: will})
		},
	}, nil
}

// description is an agent's settings in words.
type description struct {
	WriteMode      string   `json:"write_mode"`
	Posting        bool     `json:"posting"`
	Administration bool     `json:"administration"`
	SessionBudget  string   `json:"session_budget"`
	Upstreams      []string `json:"upstreams,omitempty"`
}

func listText(names []string) string { return cmp.Or(strings.Join(names, ", "), "None") }

func (j *agentJob) describe(a *change.Agent) description {
	const followsOrg = "The org's default"
	d := description{WriteMode: followsOrg, Posting: a.Posting, Administration: a.Administration, SessionBudget: followsOrg}
	if a.WriteMode != "" {
		d.WriteMode = a.WriteMode.Label()
	}
	if a.OwnBudget {
		d.SessionBudget = change.LimitText(a.SessionBudget)
	}
	for _, u := range j.upstreams {
		if slices.Contains(a.Upstreams, u.id) {
			d.Upstreams = append(d.Upstreams, u.name)
		}
	}
	return d
}
