// Package suggest finds, in what reviewers and people who undo have done, changes of policy worth a person's look.
// It never makes one.
package suggest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// The evidence that a suggestion takes, within Days.
const (
	Days        = 30
	MinApproved = 10
	MinUndone   = 3
	undoneShare = 5 // one direct write in so many
	// manyPlaces is how many rules for one agent make a write mode the plainer answer.
	manyPlaces = 4
)

// Suggestion is a change of policy and the reason to consider it.
type Suggestion struct {
	Title    string
	Evidence string
	Tightens bool
	Change   change.Change

	weight int
}

// Find lists suggestions for an owner or admin: those that tighten first, then those that save the most reviews.
// They rest on every Request, so nobody else gets any.
func Find(ctx context.Context, reader *access.Reader, view *access.View) ([]Suggestion, error) {
	if view.IsAgent() || !view.Person.Administers() {
		return nil, nil
	}
	var tallies []audit.AgentTally
	var alikes []alike
	since := view.Now.AddDate(0, 0, -Days)
	err := reader.Send(ctx, view, func(b *pgx.Batch) {
		audit.QueueUndone(b, view.Org.ID, audit.Period{First: since, Last: view.Now}, &tallies)
		queueAlikes(b, view.Org.ID, since, &alikes)
	})
	if err != nil || len(tallies)+len(alikes) == 0 {
		return nil, err
	}
	var agents []agent.Agent
	err = reader.Send(ctx, view, func(b *pgx.Batch) { agent.QueueList(b, view.Org.ID, id.Agent{}, math.MaxInt32, &agents) })
	tallyOf, alikesOf := map[id.Agent]audit.Tally{}, map[id.Agent][]alike{}
	for _, t := range tallies {
		tallyOf[t.Agent] = t.Tally
	}
	for _, a := range alikes {
		alikesOf[a.agent] = append(alikesOf[a.agent], a)
	}
	var found []Suggestion
	for i := range agents {
		a := &agents[i].Agent
		if t := tallyOf[a.ID]; t.Undone >= MinUndone && t.Undone*undoneShare >= t.Applied {
			found = append(found, tighten(a, t, &view.Org.Settings)...)
		} else {
			found = append(found, loosen(view, a, alikesOf[a.ID])...)
		}
	}
	slices.SortStableFunc(found, func(a, b Suggestion) int { return cmp.Compare(b.weight, a.weight) })
	return found, err
}

func setMode(a *change.Agent, mode policy.WriteMode, evidence string, weight int) Suggestion {
	return Suggestion{
		Title: "Set the write mode of " + a.Name + " to " + mode.Label() + ".", Evidence: evidence, weight: weight, Tightens: mode == policy.ModeAskFirst,
		Change: change.With(change.OpSetAgent, agent.Patch{Agent: a.ID, Changes: agent.Changes{WriteMode: change.Send(&mode)}}),
	}
}

func tighten(a *change.Agent, t audit.Tally, settings *change.Settings) []Suggestion {
	if a.Mode(settings) == policy.ModeAskFirst {
		return nil
	}
	evidence := fmt.Sprintf("In the last %d days it wrote directly %d times, and people undid %d such writes.", Days, t.Applied, t.Undone)
	return []Suggestion{setMode(a, policy.ModeAskFirst, evidence, math.MaxInt)}
}

func loosen(view *access.View, a *change.Agent, alikes []alike) (found []Suggestion) {
	const evidence = "In the last %d days reviewers approved %d such Requests as they were, and rejected or edited none."
	mode, approved, spotless := policy.ModeCreatesOnly, 0, true
	var objections []alike
	for _, group := range alikes {
		if group.objected > 0 {
			objections, spotless = append(objections, group), false
		}
	}
	for _, group := range alikes {
		r := rule.Rule{Verdict: rule.Allow, Agent: a.ID, Op: group.op, Path: group.folder, Tool: group.tool}
		// Without a folder or a tool it would not be narrow, and a pattern's characters would make it wider than it looks.
		narrow := r.Path+r.Tool != "" && !strings.ContainsAny(r.Path+r.Tool, `*?[]{}\`)
		if group.approved < MinApproved || !narrow || r.Check() != nil || slices.ContainsFunc(objections, group.covers) || group.passes(view, a) {
			continue
		}
		if approved += group.approved; group.op != change.OpCreate {
			mode = policy.ModeNormal
		}
		found = append(found, Suggestion{
			Title: r.Sentence(a.Name), Evidence: fmt.Sprintf(evidence, Days, group.approved), weight: group.approved,
			Change: change.With(change.OpSetRule, rule.Patch{Rule: r}),
		})
	}
	if spotless && len(found) >= manyPlaces {
		return []Suggestion{setMode(a, mode, fmt.Sprintf(evidence, Days, approved), approved)}
	}
	return found
}
