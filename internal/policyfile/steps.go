package policyfile

import (
	"cmp"
	"strings"

	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/id"
	"countersign/internal/rule"
)

// MaxSteps keeps short the time for which an apply holds the whole org still.
const MaxSteps = 2000

// Step is one of the changes that a file amounts to.
type Step struct {
	Line   int           `json:"line,omitzero" doc:"Left out for what the file no longer has."`
	Says   string        `json:"says"`
	Change change.Change `json:"-"`
}

// Steps checks a file and lists the changes that would bring the policy to it.
func (p *Present) Steps(text string) ([]Step, error) {
	f, err := parse(text)
	if err != nil {
		return nil, err
	}
	return p.steps(f)
}

// difference collects steps.
type difference struct {
	*Present
	byName map[string][]*agent.Agent
	steps  []Step
}

func (p *Present) steps(f *file) ([]Step, error) {
	d := difference{Present: p, byName: map[string][]*agent.Agent{}}
	for i := range p.agents {
		name := change.Fold(p.agents[i].Name)
		d.byName[name] = append(d.byName[name], &p.agents[i])
	}
	if says := altered(p.settings, f.settings.On(p.settings)); says != "" {
		d.add(f.settingsLine, "Change settings: "+says, change.With(change.OpSetSetting, f.settings))
	}
	d.setFolders(f.folders)
	if err := cmp.Or(d.setAgents(f.agents), d.setRules(f.rules)); err != nil {
		return nil, err
	}
	if len(d.steps) > MaxSteps {
		return nil, fault.TooLarge("yaml", "The file makes %d changes at once; the limit is %d. Apply it in parts.", len(d.steps), MaxSteps)
	}
	return d.steps, nil
}

func (d *difference) add(line int, says string, c change.Change) {
	d.steps = append(d.steps, Step{Line: line, Says: says, Change: c})
}

// altered says how two values' JSON members differ.
func altered[T any](before, after T) string {
	var parts []string
	for _, row := range audit.Altered(change.Encode(before), change.Encode(after)) {
		parts = append(parts, strings.ReplaceAll(row.Name+" from "+*row.Before+" to "+*row.After, "null", noLimit))
	}
	return strings.Join(parts, ", ")
}

func (d *difference) setFolders(entries []folderEntry) {
	if entries == nil {
		return
	}
	kept := map[change.PathKey]bool{}
	for _, entry := range entries {
		kept[change.KeyOf(entry.Path)] = true
		if own := d.folders.Explain(entry.Path, d.settings.DefaultCapability).Own; own != entry.Capability {
			d.add(entry.line, "Change folder "+entry.Path+": from "+cmp.Or(string(own), "not set")+" to "+string(entry.Capability),
				change.With(change.OpSetFolder, entry.Patch))
		}
	}
	for _, f := range d.folders.List(d.settings.DefaultCapability) {
		if !kept[change.KeyOf(f.Path)] {
			d.add(0, "Clear folder "+f.Path+": it was "+string(f.Own), change.With(change.OpSetFolder, folder.Patch{Path: f.Path}))
		}
	}
}

func (d *difference) find(wanted agentName) (found *agent.Agent, err error) {
	for _, a := range d.byName[change.Fold(wanted.name)] {
		switch {
		case wanted.person != "" && !strings.EqualFold(wanted.person, d.emails[a.ID]):
		case found != nil:
			return nil, at(wanted.line, "more than one person has an agent named %s. Add person, with the email of the one meant.", wanted.name)
		default:
			found = a
		}
	}
	if found == nil {
		return nil, at(wanted.line, "%s has no agent named %s. A file does not create agents: connect it first.", cmp.Or(wanted.person, "the org"), wanted.name)
	}
	return found, nil
}

// agentWords is an agent as the file has it.
type agentWords struct {
	WriteMode      string `json:"write_mode"`
	Posting        bool   `json:"posting"`
	Administration bool   `json:"administration"`
	SessionBudget  string `json:"session_budget"`
}

func wordsOf(a change.Agent) agentWords {
	words := agentWords{cmp.Or(string(a.WriteMode), followsOrg), a.Posting, a.Administration, followsOrg}
	if a.OwnBudget {
		words.SessionBudget = change.LimitText(a.SessionBudget)
	}
	return words
}

func (d *difference) setAgents(entries []agentEntry) error {
	seen := map[id.Agent]int{}
	for _, entry := range entries {
		a, err := d.find(entry.agentName)
		if err != nil {
			return err
		}
		if first, repeated := seen[a.ID]; repeated {
			return at(entry.line, "the agent %s is already set on line %d.", a.Name, first)
		}
		seen[a.ID] = entry.line
		if says := altered(wordsOf(a.Agent), wordsOf(entry.On(a.Agent))); says != "" {
			d.add(entry.line, "Change agent "+a.Name+": "+says, change.With(change.OpSetAgent, agent.Patch{Agent: a.ID, Changes: entry.Changes}))
		}
	}
	return nil
}

// saying is equal for two rules that say the same.
func saying(r rule.Rule) string {
	r.ID = id.Rule{}
	return string(change.Encode(r))
}

// setRules leaves alone each rule that the file still has, so that it keeps its id and its past.
func (d *difference) setRules(entries []ruleEntry) error {
	if entries == nil {
		return nil
	}
	stored, kept, names := map[string]bool{}, map[string]int{}, d.agentNames()
	for _, r := range d.rules {
		stored[saying(r)] = true
	}
	for _, entry := range entries {
		if entry.agent.name != "" {
			a, err := d.find(entry.agent)
			if err != nil {
				return err
			}
			entry.Agent = a.ID
		}
		said := saying(entry.Rule)
		switch first, repeated := kept[said]; {
		case repeated:
			return at(entry.line, "this rule is the same as the one on line %d.", first)
		case stored[said]:
		case entry.Ended(d.now):
			return at(entry.line, "this rule's ends_at has already passed. Give a later time, or remove the rule.")
		default:
			d.add(entry.line, "Add rule: "+entry.Sentence(names[entry.Agent]), change.With(change.OpSetRule, rule.Patch{Rule: entry.Rule}))
		}
		kept[said] = entry.line
	}
	for _, r := range d.rules {
		if kept[saying(r)] == 0 {
			d.add(0, "Remove rule: "+r.Sentence(names[r.Agent]), change.With(change.OpSetRule, rule.Patch{Rule: rule.Rule{ID: r.ID}, Remove: true}))
		}
	}
	return nil
}
