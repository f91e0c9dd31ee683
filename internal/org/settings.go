package org

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The actions on the trail.
const (
	ActionCreated            change.Action = "org_created"
	ActionAgentWritesChanged change.Action = "org_agent_writes_changed"
	ActionAgentWritesRefused change.Action = "org_agent_writes_refused"
	ActionSettingsChanged    change.Action = "org_settings_changed"
)

// Patch is the payload of set_setting. What it leaves out stays as it is.
type Patch struct {
	AgentWrites       policy.Switch        `json:"agent_writes,omitempty" enum:"off,on"`
	Verification      policy.Switch        `json:"verification,omitempty" enum:"on,off"`
	AgentPosting      policy.Posting       `json:"agent_posting,omitempty" enum:"review,autopilot,review_only"`
	DefaultWriteMode  policy.WriteMode     `json:"default_write_mode,omitempty" enum:"normal,creates_only,ask_first"`
	DefaultCapability policy.Capability    `json:"default_capability,omitempty" enum:"write,propose,read,none"`
	SessionBudget     change.Nullable[int] `json:"session_budget,omitzero"`
	DailyLimit        change.Nullable[int] `json:"daily_limit,omitzero"`
	PendingLimit      change.Nullable[int] `json:"pending_limit,omitzero"`
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom. Null is none for the default capability, as it is for a limit.
func (p *Patch) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type Members Patch
	var sent struct {
		Members
		DefaultCapability change.Nullable[policy.Capability] `json:"default_capability"`
	}
	err := json.UnmarshalDecode(d, &sent)
	if *p = Patch(sent.Members); sent.DefaultCapability.Sent {
		p.DefaultCapability = *cmp.Or(sent.DefaultCapability.Value, new(policy.CapabilityNone))
	}
	return err
}

// Check cleans the patch in place.
func (p *Patch) Check() error {
	return cmp.Or(
		change.Settle("agent_writes", &p.AgentWrites, policy.AgentWritesScale),
		change.Settle("verification", &p.Verification, policy.VerificationScale),
		change.Settle("agent_posting", &p.AgentPosting, policy.Postings),
		change.Settle("default_write_mode", &p.DefaultWriteMode, policy.WriteModes),
		change.Settle("default_capability", &p.DefaultCapability, policy.Capabilities),
		change.CheckLimit("session_budget", p.SessionBudget.Value),
		change.CheckLimit("daily_limit", p.DailyLimit.Value),
		change.CheckLimit("pending_limit", p.PendingLimit.Value),
	)
}

// On returns the settings that the patch leads to.
func (p *Patch) On(s change.Settings) change.Settings {
	return change.Settings{
		AgentWrites:       cmp.Or(p.AgentWrites, s.AgentWrites),
		Verification:      cmp.Or(p.Verification, s.Verification),
		AgentPosting:      cmp.Or(p.AgentPosting, s.AgentPosting),
		DefaultWriteMode:  cmp.Or(p.DefaultWriteMode, s.DefaultWriteMode),
		DefaultCapability: cmp.Or(p.DefaultCapability, s.DefaultCapability),
		SessionBudget:     p.SessionBudget.Or(s.SessionBudget),
		DailyLimit:        p.DailyLimit.Or(s.DailyLimit),
		PendingLimit:      p.PendingLimit.Or(s.PendingLimit),
	}
}

// SettingsTarget handles set_setting.
func SettingsTarget(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[Patch](c)
	if err = cmp.Or(err, patch.Check()); err != nil {
		return nil, err
	}
	c.Payload = change.Encode(patch)
	return &settingsJob{org: org, patch: patch}, nil
}

type settingsJob struct {
	org           id.Org
	patch         Patch
	activeWriters int
}

func (*settingsJob) Locks() change.Locks { return change.Locks{Org: true} }

func (j *settingsJob) Read(b *pgx.Batch) { QueueActiveWriteConnections(b, j.org, &j.activeWriters) }

func (j *settingsJob) Plan(scene *change.Scene) (change.Plan, error) {
	before := scene.Org.Settings
	after := j.patch.On(before)
	var rows change.Rows
	rows.Compare("Agent writes", string(before.AgentWrites), string(after.AgentWrites))
	rows.Compare("Verification", string(before.Verification), string(after.Verification))
	rows.Compare("Agent posting", before.AgentPosting.Label(), after.AgentPosting.Label())
	switches := len(rows)
	rows.Compare("Default write mode", before.DefaultWriteMode.Label(), after.DefaultWriteMode.Label())
	rows.Compare("Default capability", string(before.DefaultCapability), string(after.DefaultCapability))
	rows.Compare("Session budget", change.LimitText(before.SessionBudget), change.LimitText(after.SessionBudget))
	rows.Compare("Daily limit", change.LimitText(before.DailyLimit), change.LimitText(after.DailyLimit))
	rows.Compare("Pending limit", change.LimitText(before.PendingLimit), change.LimitText(after.PendingLimit))

	touch := change.Touch{Subject: change.Subject{Effects: policy.EffectAdministrative}, Needs: change.Admin, Administers: true}
	touch.PersonOnly = policy.AgentWritesScale.Looser(after.AgentWrites, before.AgentWrites) ||
		policy.VerificationScale.Looser(after.Verification, before.Verification) ||
		policy.Postings.Looser(after.AgentPosting, before.AgentPosting)
	if switches == len(rows) && !touch.PersonOnly {
		touch.Effects = policy.EffectEdit // it only tightens the three switches
	}
	plan := change.Plan{
		Target: "settings", Summary: "change " + names(rows), Touches: []change.Touch{touch},
		Base: string(change.Encode(rows)), Unchanged: len(rows) == 0, Action: ActionSettingsChanged,
		Preview: change.OneSection(change.Section{Title: "Settings of " + scene.Org.Name, Rows: rows}),
		Write: func(b *pgx.Batch, stamp *change.Stamp) []change.Event {
			return j.write(b, stamp, before, after, len(rows))
		},
	}
	if j.patch.AgentWrites != "" {
		plan.RefusedAction = ActionAgentWritesRefused
	}
	if before.AgentWrites != after.AgentWrites {
		plan.Action = ActionAgentWritesChanged
	}
	return plan, nil
}

func names(rows change.Rows) string {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Name
	}
	return cmp.Or(strings.Join(names, ", "), "nothing in Settings")
}

type agentWritesDetail struct {
	change.Diff[policy.Switch]
	ActiveWriteConnections int `json:"active_write_connections"`
}

func (j *settingsJob) write(b *pgx.Batch, stamp *change.Stamp, before, after change.Settings, changed int) []change.Event {
	b.Queue(`UPDATE orgs SET agent_writes = $2, verification = $3, agent_posting = $4, default_write_mode = $5,
		default_capability = $6, session_budget = $7, daily_limit = $8, pending_limit = $9 WHERE id = $1`,
		j.org, after.AgentWrites, after.Verification, after.AgentPosting, after.DefaultWriteMode,
		after.DefaultCapability, after.SessionBudget, after.DailyLimit, after.PendingLimit)
	if before.DailyLimit == nil && after.DailyLimit != nil {
		// Nothing is counted while there is no limit, so today's count comes from the trail.
		today := stamp.Now.UTC().Truncate(24 * time.Hour)
		b.Queue(`UPDATE agents g SET day = $2, day_used = (
			SELECT count(*) FROM events WHERE agent_id = g.id AND id >= $3 AND because IN ($4, $5)) WHERE org_id = $1`,
			j.org, today, id.Floor[id.Event](today), policy.BecauseWriteMode, policy.BecauseAllowRule)
	}
	all := change.Encode(change.Diff[change.Settings]{Before: before, After: after})
	if before.AgentWrites == after.AgentWrites {
		return []change.Event{{Detail: all}}
	}
	events := change.Detail(agentWritesDetail{change.Diff[policy.Switch]{Before: before.AgentWrites, After: after.AgentWrites}, j.activeWriters})
	if changed > 1 {
		events = append(events, change.Event{Action: ActionSettingsChanged, Detail: all})
	}
	return events
}
