package views

import (
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/policy"
)

// ConnectionList is some connections, as one member sees them.
type ConnectionList struct {
	Org               change.Org
	Person            change.Person
	Connections       []agent.Connection
	Ended             bool // they were revoked or have expired
	FirstURL, NextURL string
}

func (l ConnectionList) url(c *agent.Connection) string {
	return OrgURL(l.Org.ID, "connect", c.ID.String())
}

func (l ConnectionList) tabs() []Link {
	base := OrgURL(l.Org.ID, "connect")
	return []Link{{Label: "Active", URL: base, Current: !l.Ended}, {Label: "Revoked", URL: base + "?state=revoked", Current: l.Ended}}
}

func (l ConnectionList) budget(c *agent.Connection) (text string, usedUp bool) {
	limit := c.Agent.Budget(&l.Org.Settings)
	if limit == nil {
		return "None", false
	}
	return Number(c.BudgetUsed) + " of " + Number(*limit) + " used", !change.Below(c.BudgetUsed, limit)
}

// posting is the mode that the connection's postings meet, and what else there is to know about it.
func (l ConnectionList) posting(c *agent.Connection) (mode policy.Posting, remark string) {
	choice := c.Choice(policy.NoChoice)
	mode = l.Org.AgentPosting.Mode(choice)
	switch {
	case choice == policy.ChoseAutopilot && mode != policy.PostingAutopilot:
		return policy.PostingAutopilot, "refused while Review only"
	case mode == policy.PostingAutopilot && (c.Untrusted || c.Scope.Effective(l.Org.AgentWrites) != policy.ScopeWrite):
		return mode, "but cannot post directly"
	case mode != policy.PostingAutopilot && l.Org.AgentPosting.Mode(c.Choice(policy.ChoseAutopilot)) == policy.PostingAutopilot:
		return mode, "may choose autopilot"
	}
	return mode, ""
}

// connectionLabel tells an agent's connections apart by kind and the end of the id.
func connectionLabel(c *agent.Connection) string {
	kind, text := "Key", c.ID.String()
	switch {
	case c.Kind == change.OAuth:
		kind = "OAuth"
	case len(c.Ancestors) > 0:
		kind = "Agent's own key"
	}
	return kind + " " + text[len(text)-6:]
}

func keyPostingOptions(org change.Org, person change.Person) []Option {
	options := []Option{
		option(policy.PostingReview, "Agent posting in Settings decides. It is now "+org.AgentPosting.Label()+"."),
		option(policy.PostingAutopilot, "Posts with no approval. A posting cannot be undone."),
	}
	switch {
	case org.AgentPosting == policy.PostingReviewOnly:
		options[1].Unavailable = "Agent posting is Review only in " + org.Name + "."
	case !person.Administers():
		options[1].Unavailable = "Only an owner or admin can issue an autopilot key."
	}
	return options
}

// accessOptions lets a connection keep a write scope that it could not be given now.
func accessOptions(org change.Org, c *agent.Connection) []Option {
	options := scopeOptions(org)
	if write := &options[len(options)-1]; c.Scope == policy.ScopeWrite && write.Unavailable != "" {
		write.Sentence, write.Unavailable = "Acts as Read and propose until Agent writes is on again.", ""
	}
	return options
}
