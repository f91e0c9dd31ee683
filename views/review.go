package views

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/review"
)

// ReviewTab is one of Review's lists, named by its path.
type ReviewTab string

// The tabs.
const (
	RequestsTab ReviewTab = ""
	ToVerifyTab ReviewTab = "verify"
	DecidedTab  ReviewTab = "decided"
)

// ReviewLinks makes the addresses of Review's pages, which carry the filters from one to the next.
type ReviewLinks struct {
	Org     id.Org
	Filters url.Values
}

// To is the address of a page under Review. An empty segment adds nothing.
func (l ReviewLinks) To(segments ...string) string {
	address := strings.TrimSuffix(OrgURL(l.Org, append([]string{"review"}, segments...)...), "/")
	if len(l.Filters) == 0 {
		return address
	}
	return address + "?" + l.Filters.Encode()
}

// With adds a value to the addresses, unless it is empty.
func (l ReviewLinks) With(name, value string) ReviewLinks {
	if value != "" {
		filters := url.Values{}
		maps.Copy(filters, l.Filters)
		filters.Set(name, value)
		l.Filters = filters
	}
	return l
}

func (l ReviewLinks) unfiltered() ReviewLinks { return ReviewLinks{Org: l.Org} }

// ReviewFrame is what each tab of Review has.
type ReviewFrame struct {
	ReviewLinks
	Tab    ReviewTab
	Counts review.Counts
	Reader *change.Caller
	Form   Form // for the selection
	// SelectAll ticks every item that the reader may decide.
	SelectAll bool
	// Start is the id that this page of the list starts at, and is empty on the first. NextURL is empty on the last.
	Start, NextURL string
}

// here is the links that stay on this page of the list.
func (f ReviewFrame) here() ReviewLinks {
	if f.Tab == ToVerifyTab {
		return f.With("from", f.Start)
	}
	return f.With("after", f.Start)
}

func (f ReviewFrame) firstURL() string {
	if f.Start == "" {
		return ""
	}
	return f.To(string(f.Tab))
}

func (f ReviewFrame) tabs() []Link {
	links := f.unfiltered()
	return []Link{
		{Label: "Requests", URL: links.To(), Count: countText(f.Counts.Pending), Current: f.Tab == RequestsTab},
		{Label: "To verify", URL: links.To(string(ToVerifyTab)), Count: countText(f.Counts.ToVerify), Current: f.Tab == ToVerifyTab},
		{Label: "Decided", URL: links.To(string(DecidedTab)), Current: f.Tab == DecidedTab},
	}
}

func (f ReviewFrame) mayDecide() bool { return f.Reader.Person.Role.AtLeast(change.Editor) }

// countText is empty for none.
func countText(c review.Count) string {
	switch {
	case c.N == 0:
		return ""
	case c.AtLeast():
		return Number(c.N) + "+"
	}
	return Number(c.N)
}

// RequestsLeft says how many Requests are left.
func RequestsLeft(c review.Count) string { return cmp.Or(countText(c), "None") + " left." }

var waitLabels = map[policy.Because]string{
	policy.BecauseAgentWritesOff:   "Agent writes off",
	policy.BecauseWritePolicy:      "Write policy",
	policy.BecauseProposeOnly:      "Propose only",
	policy.BecauseFolder:           "Folder",
	policy.BecauseAlwaysAsks:       "Always asks",
	policy.BecauseAboveOpen:        "Restricted",
	policy.BecauseTakenAddress:     "Path taken",
	policy.BecauseReplacesDoc:      "Supersedes",
	policy.BecauseStaleEdit:        "Stale edit",
	policy.BecauseUntrustedOrigin:  "Untrusted",
	policy.BecauseApprovalRequired: "Cannot be undone",
	policy.BecauseAskRule:          "Ask rule",
	policy.BecauseAskFirst:         "Ask first",
	policy.BecauseCreatesOnly:      "Creates only",
	policy.BecauseSessionBudget:    "Session budget",
	policy.BecauseDailyLimit:       "Daily limit",
}

// ToVerifyList is the To verify tab.
type ToVerifyList struct {
	ReviewFrame
	Records []review.Unverified
	Diff    DiffView
}

func (l ToVerifyList) diffOf(record *review.Unverified) DiffView {
	view := l.Diff
	view.ExpandURL = l.With("from", record.ID.String()).With("expand", "1").To(string(ToVerifyTab))
	return view
}

// ReviewPulse changes whenever the queue does.
func ReviewPulse(counts review.Counts) string {
	return Number(counts.Pending.N) + " " + Number(counts.ToVerify.N) + " " + counts.Newest.String() + " " + counts.LastDecided.String()
}
