package replay

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/folder"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

func TestOnlyWhatLoosensIsHeldForAReplay(t *testing.T) {
	now := time.Now()
	writer, ask, allow, ended := id.New[id.Agent](), id.New[id.Rule](), id.New[id.Rule](), id.New[id.Rule]()
	today := &setup{
		settings: change.Settings{
			AgentWrites: policy.On, Verification: policy.On, AgentPosting: policy.PostingReview,
			DefaultWriteMode: policy.ModeCreatesOnly, DefaultCapability: policy.CapabilityPropose, SessionBudget: new(25),
		},
		agents: map[id.Agent]*change.Agent{writer: {ID: writer, WriteMode: policy.ModeCreatesOnly, Administration: true}},
		folders: new(folder.Set).With(
			folder.Patch{Path: "hr", Capability: policy.CapabilityNever}, folder.Patch{Path: "hr/open", Capability: policy.CapabilityWrite},
			folder.Patch{Path: "notes", Capability: policy.CapabilityWrite}),
		rules: map[id.Rule]rule.Rule{
			ask:   {ID: ask, Verdict: rule.Ask, Path: "finance", Approvers: 1},
			allow: {ID: allow, Verdict: rule.Allow, Path: "notes", EndsAt: new(now.Add(time.Hour))},
			ended: {ID: ended, Verdict: rule.Never, EndsAt: new(now.Add(-time.Hour))},
		},
	}
	agent := `"agent_id":"` + writer.String() + `",`
	named := func(r id.Rule) string { return `"id":"` + r.String() + `",` }
	for _, c := range []struct {
		op      change.Op
		payload string
		loosens bool
	}{
		{change.OpSetSetting, `"agent_writes":"off"`, false},
		{change.OpSetSetting, `"verification":"off"`, false},
		{change.OpSetSetting, `"agent_posting":"review_only","default_write_mode":"ask_first","daily_limit":5,"session_budget":24`, false},
		{change.OpSetSetting, `"agent_posting":"autopilot"`, true},
		{change.OpSetSetting, `"default_write_mode":"normal"`, true},
		{change.OpSetSetting, `"default_capability":"write"`, true},
		{change.OpSetSetting, `"session_budget":null`, true},
		{change.OpSetSetting, `"agent_writes":"off","session_budget":null`, false},
		{change.OpSetAgent, agent + `"write_mode":"ask_first","administration":false,"session_budget":3`, false},
		{change.OpSetAgent, agent + `"write_mode":"normal"`, true},
		{change.OpSetAgent, agent + `"write_mode":null`, true},
		{change.OpSetAgent, agent + `"posting":true`, true},
		{change.OpSetAgent, agent + `"session_budget":26`, true},
		{change.OpSetFolder, `"path":"Notes","capability":null`, false},
		{change.OpSetFolder, `"path":"hr/more","capability":"write"`, false},
		{change.OpSetFolder, `"path":"hr","capability":"none"`, true},
		{change.OpSetFolder, `"path":"new","capability":"write"`, true},
		{change.OpSetRule, `"verdict":"never","path":"x"`, false},
		{change.OpSetRule, `"verdict":"allow","path":"x"`, true},
		{change.OpSetRule, named(allow) + `"remove":true`, false},
		{change.OpSetRule, named(ended) + `"remove":true`, false},
		{change.OpSetRule, named(ask) + `"remove":true`, true},
		{change.OpSetRule, named(ask) + `"verdict":"never","path":"finance"`, false},
		{change.OpSetRule, named(ask) + `"verdict":"ask","path":"finance","approvers":2`, false},
		{change.OpSetRule, named(ask) + `"verdict":"ask","path":"finance/big"`, true},
		{change.OpSetRule, named(ask) + `"verdict":"ask","path":"finance","ends_at":"2999-01-01T00:00:00Z"`, true},
		{change.OpSetRule, named(allow) + `"verdict":"allow","path":"notes"`, true},
	} {
		changed, err := today.with([]change.Change{{Op: c.op, Payload: jsontext.Value("{" + c.payload + "}")}})
		if err != nil {
			t.Fatalf("%s: %v", c.payload, err)
		}
		if got := changed.looserThan(today, now); got != c.loosens {
			t.Errorf("%s %s: loosens is %t", c.op, c.payload, got)
		}
	}
}
