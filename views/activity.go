package views

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Activity is one page of the trail.
type Activity struct {
	Org         id.Org
	Filters     Form
	Agents      []Option
	People      []Option
	Entries     []audit.Entry
	After, Next id.Event
	Charts      *ActivityCharts // nil after the first page
	MaySeal     bool
}

// url is the Activity page, or one below it, with the present filters and one more parameter.
func (a *Activity) url(name, value string, below ...string) string {
	query := url.Values{}
	for filter := range a.Filters.Values {
		if text := a.Filters.Get(filter); text != "" && filter != "after" && filter != "per_agent" {
			query.Set(filter, text)
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return strings.TrimSuffix(OrgURL(a.Org, append([]string{"activity"}, below...)...)+"?"+query.Encode(), "?")
}

func (a *Activity) filtered() bool { return strings.Contains(a.url("", ""), "?") }

func (a *Activity) pages() (first, next string) {
	if !a.After.IsZero() {
		first = a.url("", "")
	}
	if !a.Next.IsZero() {
		next = a.url("after", a.Next.String())
	}
	return first, next
}

// moreFiltersInUse keeps the rarer filters in sight while one of them narrows the list.
func (a *Activity) moreFiltersInUse() bool {
	return slices.ContainsFunc([]string{"action", "because", "account_id", "since", "until", "proposal_id", "record_id"},
		func(name string) bool { return a.Filters.Get(name) != "" })
}

// actionOptions offers the usual actions, and any other that the page shows or is filtered by.
func (a *Activity) actionOptions() []Option {
	actions := []string{
		"agent_changed", "change_applied", "change_proposed", "change_refused", "change_undone", "connection_access_changed",
		"connection_minted", "connection_revoked", "document_posted_by_agent", "folder_capability_changed", "member_removed",
		"member_role_changed", "org_agent_writes_changed", "org_settings_changed", "proposal_approved", "proposal_rejected",
		"record_verified", "rule_added", "rule_changed", "rule_removed", "", a.Filters.Get("action"),
	}
	for i := range a.Entries {
		actions = append(actions, string(a.Entries[i].Action))
	}
	slices.Sort(actions)
	return codeOptions(slices.Compact(actions)[1:], codeInWords)
}

func codeOptions[T ~string](codes []T, label func(T) string) []Option {
	options := []Option{{Label: "Any"}}
	for _, code := range codes {
		options = append(options, Option{Value: string(code), Label: label(code)})
	}
	return options
}

var codeWords = strings.NewReplacer("org_agent", "agent", "proposal_", "Request ", "_", " ")

// codeInWords turns rule_added into "Rule added".
func codeInWords[T ~string](code T) string {
	words := codeWords.Replace(string(code))
	return initial(words) + words[len(initial(words)):]
}

// EventLabel says what an event is. For the decision on a change, that is its op.
func EventLabel(e *audit.Entry) string {
	if e.Op != "" && slices.Contains([]change.Action{audit.ChangeApplied, audit.ChangeProposed, audit.ChangeRefused}, e.Action) {
		return codeInWords(e.Op)
	}
	return codeInWords(e.Action)
}

func eventURL(org id.Org, event id.Event) string { return OrgURL(org, "activity", event.String()) }

func exactTime(t time.Time) string { return t.UTC().Format("2 January 2006, 15:04:05 UTC") }

// decidedOn words the facts that a person may ask about.
func decidedOn(f *policy.Facts) (rows [][2]string) {
	mode := f.WriteMode.Label()
	if f.FollowsDefault {
		mode += ", the org's default"
	}
	rows = [][2]string{
		{"Effects", strings.Join(f.Effects.Names(), ", ")}, {"Agent writes", codeInWords(f.AgentWrites)}, {"Scope", f.Scope.Label()},
		{"Write mode", mode}, {"Folder capability", codeInWords(f.Capability)}, {"Trusted", change.YesNo(f.Trusted)},
	}
	if f.Shape != policy.ShapeNone {
		rows = append(rows, [2]string{"Shape", cmp.Or(string(f.Shape), "unknown")})
	}
	if f.Effects.Has(policy.EffectFinal) {
		rows = append(rows, [2]string{"Posting mode", f.Posting.Mode(f.Choice).Label()})
	}
	return rows
}
