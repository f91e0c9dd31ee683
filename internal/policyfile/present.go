package policyfile

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.yaml.in/yaml/v3"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/id"
	"countersign/internal/rule"
)

// Present is an org's policy as it stands.
type Present struct {
	settings change.Settings
	now      time.Time
	folders  folder.Set
	agents   []agent.Agent
	emails   map[id.Agent]string // of the people that they act for
	rules    []rule.Rule
}

// Read authenticates a person and reads their org's policy.
func Read(ctx context.Context, reader *access.Reader, credential access.Credential) (*access.View, *Present, error) {
	p := new(Present)
	view, err := reader.Read(ctx, credential, func(b *pgx.Batch) { p.queue(b, credential.Org) })
	switch {
	case err != nil:
		return nil, nil, err
	case view.IsAgent():
		return nil, nil, fault.Forbidden(fault.CodePermission, "The policy file is for people. Use a personal token, made in the console.")
	}
	p.settings, p.now = view.Org.Settings, view.Now
	return view, p, nil
}

func (p *Present) queue(b *pgx.Batch, org id.Org) {
	folder.Queue(b, org, &p.folders)
	rule.QueueAll(b, org, &p.rules)
	agent.QueueList(b, org, id.Agent{}, math.MaxInt32, &p.agents)
	p.emails = map[id.Agent]string{}
	change.QueueEach(b, func(row pgx.Rows) error {
		var agentID id.Agent
		var email string
		err := row.Scan(&agentID, &email)
		p.emails[agentID] = email
		return err
	}, `SELECT g.id, a.email FROM agents g JOIN accounts a ON a.id = g.account_id WHERE g.org_id = $1`, org)
}

func (p *Present) agentNames() map[id.Agent]string {
	names := make(map[id.Agent]string, len(p.agents))
	for _, a := range p.agents {
		names[a.ID] = a.Name
	}
	return names
}

// mapping is the names and values given in turn, without those that have no value.
func mapping(pairs ...string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			node.Content = append(node.Content, word(pairs[i]), word(pairs[i+1]))
		}
	}
	return node
}

func word(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	if node.ShortTag() == "!!null" || startsCurly(value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// YAML writes the policy as a file that changes nothing when it is applied.
func (p *Present) YAML() (string, error) {
	s := &p.settings
	settings := mapping(
		"agent_writes", string(s.AgentWrites), "verification", string(s.Verification), "agent_posting", string(s.AgentPosting),
		"default_write_mode", string(s.DefaultWriteMode), "default_capability", string(s.DefaultCapability),
		"session_budget", change.LimitText(s.SessionBudget), "daily_limit", change.LimitText(s.DailyLimit), "pending_limit", change.LimitText(s.PendingLimit))
	var folders []string
	for _, f := range p.folders.List(s.DefaultCapability) {
		folders = append(folders, f.Path, string(f.Own))
	}
	agents, rules, names := &yaml.Node{Kind: yaml.SequenceNode}, &yaml.Node{Kind: yaml.SequenceNode}, p.agentNames()
	for _, a := range p.agents {
		words := wordsOf(a.Agent)
		agents.Content = append(agents.Content, mapping("name", a.Name, "person", p.emails[a.ID], "write_mode", words.WriteMode,
			"posting", strconv.FormatBool(a.Posting), "administration", strconv.FormatBool(a.Administration), "session_budget", words.SessionBudget))
	}
	for i := range p.rules {
		rules.Content = append(rules.Content, ruleNode(&p.rules[i], names[p.rules[i].Agent], p.emails[p.rules[i].Agent]))
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&yaml.Node{
		Kind:        yaml.MappingNode,
		HeadComment: "Folders and rules are whole lists: applying this removes any that it leaves out.\nAll else that it leaves out stays as it is.",
		Content:     []*yaml.Node{word("settings"), settings, word("folders"), mapping(folders...), word("agents"), agents, word("rules"), rules},
	})
	return out.String(), err
}

func ruleNode(r *rule.Rule, agentName, email string) *yaml.Node {
	var ends, approvers, otherPerson string
	if r.EndsAt != nil {
		ends = r.EndsAt.Format(time.RFC3339Nano)
	}
	if r.Approvers > 1 {
		approvers = strconv.Itoa(r.Approvers)
	}
	if r.OtherPerson {
		otherPerson = "true"
	}
	return mapping("verdict", string(r.Verdict), "agent", agentName, "person", email, "op", string(r.Op), "effect", r.Effect,
		"kind", r.Kind, "path", r.Path, "tool", r.Tool, "when", r.When, "ends_at", ends, "approvers", approvers, "other_person", otherPerson)
}
