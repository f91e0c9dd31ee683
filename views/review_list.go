package views

import (
	"countersign/internal/agent"
	"countersign/internal/gate"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/upstream"
)

// RequestList is the Requests tab or the Decided tab.
type RequestList struct {
	ReviewFrame
	Requests  []*gate.Request
	Agents    []agent.Agent
	Upstreams []upstream.Listed // for an owner or admin, who confirms their tools
}

func (l RequestList) groups() [][]*gate.Request {
	return review.Group(l.Requests, func(r *gate.Request) proposal.Queued {
		return proposal.Queued{ID: r.ID, Agent: r.Agent, Session: r.Session}
	})
}

func (l RequestList) ticked(r *gate.Request) bool {
	return l.Form.has("item", requestItem(r)) ||
		l.SelectAll && r.MayReject && (l.Filters.Get("held") == "" || review.OnlyOverBudget(r))
}

func requestItem(r *gate.Request) string { return r.ID.String() + ":" + r.Digest }

// agentOptions tells apart the agents of several people that share a name.
func (l RequestList) agentOptions() []Option {
	named := make(map[string]int, len(l.Agents))
	for i := range l.Agents {
		named[l.Agents[i].Name]++
	}
	options := make([]Option, len(l.Agents))
	for i := range l.Agents {
		a := &l.Agents[i]
		if options[i] = (Option{Value: a.ID.String(), Label: a.Name}); named[a.Name] > 1 {
			options[i].Label += " (" + a.Person.Name + ")"
		}
	}
	return options
}

// excerptOfNote is as much of a note as a row has room for.
func excerptOfNote(note string) string {
	const room = 160
	if letters := []rune(note); len(letters) > room {
		return string(letters[:room]) + "…"
	}
	return note
}
