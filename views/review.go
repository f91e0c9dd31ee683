package views

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/rule"
	"countersign/internal/upstream"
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

func opLabel(op change.Op) string { return capitalised(strings.ReplaceAll(string(op), "_", " ")) }

// capitalised is for our own words, which start with a letter of one byte.
func capitalised(words string) string {
	if words == "" {
		return ""
	}
	return strings.ToUpper(words[:1]) + words[1:]
}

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

// RequestView is the page of one Request.
type RequestView struct {
	ReviewLinks
	Reader  *change.Caller
	Request *gate.Request
	Place   review.Place
	Diff    DiffView
	Rule    *rule.Rule // what "allow changes like this" would add
	Form    Form
}

func (v RequestView) url(segments ...string) string {
	return v.To(append([]string{v.Request.ID.String()}, segments...)...)
}

func (v RequestView) layoutURL(layout string) string {
	v.ReviewLinks = v.With("diff", layout)
	if v.Diff.Expanded {
		v.ReviewLinks = v.With("expand", "1")
	}
	return v.url()
}

func (v RequestView) approvable() bool {
	return v.Request.Obstacle == "" && review.Awaits(v.Request, v.Reader.Person.ID)
}

// comparesTexts reports whether the change has a diff with two sides.
func (v RequestView) comparesTexts() bool {
	if v.Request.Preview != nil {
		for _, section := range v.Request.Preview.Sections {
			if text := section.Text; text != nil && text.Before != "" && text.After != "" {
				return true
			}
		}
	}
	return false
}

// recordURL leads to the record that the Request is about, if there is one yet.
func (v RequestView) recordURL() string {
	r := v.Request
	if r.State == proposal.Approved && len(r.Records) == 1 {
		return OrgURL(v.Org, "record", r.Records[0].String())
	}
	if r.Plan != nil {
		for _, touch := range r.Plan.Touches {
			if touch.Before != nil && touch.Path == change.KeyOf(r.Target) {
				return OrgURL(v.Org, "record", touch.Record.String())
			}
		}
	}
	return ""
}

func (v RequestView) final() bool {
	return v.Request.Plan != nil && v.Request.Plan.Effects().Has(policy.EffectFinal)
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

// BatchItem is how one item of a selection ended.
type BatchItem struct {
	Title   string // may be an agent's text
	URL     string
	Outcome string
	Problem string // empty if it was done
}

// ReviewPulse changes whenever the queue does.
func ReviewPulse(counts review.Counts) string {
	return Number(counts.Pending.N) + " " + Number(counts.ToVerify.N) + " " + counts.Newest.String() + " " + counts.LastDecided.String()
}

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

// apart sets a component in a sentence, where templ would leave out the spaces around it.
func apart(c templ.Component) templ.Component { return templ.Join(space, c, space) }

var space = templ.Raw(" ")
