// Package policyfile writes an org's settings, folders, agents and rules as YAML, and applies such a file as one change.
package policyfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// The words for a value that is not set.
const (
	followsOrg = "default"
	noLimit    = "none"
)

// file is a checked policy file. A section that it leaves out is nil, and stays as it is.
type file struct {
	settings     org.Patch
	settingsLine int
	folders      []folderEntry
	agents       []agentEntry
	rules        []ruleEntry
}

type folderEntry struct {
	folder.Patch
	line int
}

// agentName names an agent. Two people's agents may have one name, and then it takes the person's email too.
type agentName struct {
	name, person string
	line         int
}

type agentEntry struct {
	agentName
	agent.Changes
}

type ruleEntry struct {
	rule.Rule
	agent agentName
	line  int
}

func parse(text string) (*file, error) {
	root, err := document(text)
	if err != nil {
		return nil, err
	}
	f := new(file)
	_, err = members(root, "the file", fields{
		"settings": f.readSettings,
		"folders":  f.readFolders,
		"agents":   list(&f.agents, readAgent),
		"rules":    list(&f.rules, readRule),
	})
	return f, err
}

func (f *file) readSettings(_ string, node *yaml.Node) error {
	p := &f.settings
	lines, err := members(node, "settings", fields{
		"agent_writes": text(&p.AgentWrites), "verification": text(&p.Verification), "agent_posting": text(&p.AgentPosting),
		"default_write_mode": text(&p.DefaultWriteMode), "default_capability": text(&p.DefaultCapability),
		"session_budget": limit(&p.SessionBudget), "daily_limit": limit(&p.DailyLimit), "pending_limit": limit(&p.PendingLimit),
	})
	f.settingsLine = node.Line
	return cmp.Or(err, lines.place(p.Check()))
}

func (f *file) readFolders(name string, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return at(node.Line, "%s must have a line such as \"finance: propose\" for each folder. For none, write {}.", name)
	}
	f.folders = []folderEntry{}
	seen := map[change.PathKey]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		entry := folderEntry{line: pair[0].Line}
		if err := cmp.Or(text(&entry.Path)("path", resolved(pair[0])), text(&entry.Capability)("capability", resolved(pair[1]))); err != nil {
			return err
		}
		var err error
		if entry.Patch, err = change.Checked[folder.Patch](folder.Target, change.With(change.OpSetFolder, entry.Patch)); err != nil {
			return at(entry.line, "%s", err)
		}
		key := change.KeyOf(entry.Path)
		if first, repeated := seen[key]; repeated {
			return at(entry.line, "the folder %s is already set on line %d.", entry.Path, first)
		}
		seen[key], f.folders = entry.line, append(f.folders, entry)
	}
	return nil
}

func readAgent(node *yaml.Node) (agentEntry, error) {
	a := agentEntry{agentName: agentName{line: node.Line}}
	lines, err := members(node, "an agent", fields{
		"name": text(&a.name), "person": text(&a.person),
		"posting": func(name string, node *yaml.Node) error { a.Posting = new(bool); return flag(a.Posting)(name, node) },
		"administration": func(name string, node *yaml.Node) error {
			a.Administration = new(bool)
			return flag(a.Administration)(name, node)
		},
		"write_mode": scalar(func(name, value string) error {
			mode, err := change.OneOf(name, policy.WriteMode(value), append([]policy.WriteMode{followsOrg}, policy.WriteModes...))
			if a.WriteMode = change.Send(&mode); mode == followsOrg {
				a.WriteMode.Value = nil
			}
			return err
		}),
		"session_budget": func(name string, node *yaml.Node) error {
			if a.OrgBudget = strings.EqualFold(strings.TrimSpace(node.Value), followsOrg); a.OrgBudget {
				return nil
			}
			return limit(&a.SessionBudget)(name, node)
		},
	})
	if err == nil && a.name == "" {
		err = at(node.Line, "an agent needs a name.")
	}
	return a, cmp.Or(err, lines.place(change.CheckLimit("session_budget", a.SessionBudget.Value)))
}

func readRule(node *yaml.Node) (ruleEntry, error) {
	r := ruleEntry{line: node.Line}
	lines, err := members(node, "a rule", fields{
		"verdict": text(&r.Verdict), "agent": text(&r.agent.name), "person": text(&r.agent.person), "op": text(&r.Op), "effect": text(&r.Effect),
		"kind": text(&r.Kind), "path": text(&r.Path), "tool": text(&r.Tool), "when": text(&r.When), "other_person": flag(&r.OtherPerson),
		"ends_at": moment(&r.EndsAt),
		"approvers": scalar(func(name, value string) (err error) {
			if r.Approvers, err = strconv.Atoi(value); err != nil {
				return fault.Invalid(name, "%s must be a whole number.", name)
			}
			return nil
		}),
	})
	if r.agent.line = lines.byName["agent"]; err == nil && r.agent.name == "" && r.agent.person != "" {
		err = at(lines.byName["person"], "person says whose agent is meant, so it goes with agent.")
	}
	return r, cmp.Or(err, lines.place(r.Check()))
}
