// Package policy decides what happens to a change: facts in, decision out.
// It is pure: no clock, no I/O and no allocation while deciding.
//
// Every value is compared with its looser literals only, so an unknown value
// and the zero value both read as the strictest.
package policy

import "slices"

// Switch is the position of Agent writes or Verification.
type Switch string

// The positions of a switch.
const (
	Off Switch = "off"
	On  Switch = "on"
)

// Scope is what a connection was granted.
type Scope string

// The scopes.
const (
	ScopeRead    Scope = "read"
	ScopePropose Scope = "propose"
	ScopeWrite   Scope = "write"
)

// Capability is what agents may do in a folder.
type Capability string

// The capabilities. Never acts as none, and no folder below it can widen it.
const (
	CapabilityNever   Capability = "never"
	CapabilityNone    Capability = "none"
	CapabilityRead    Capability = "read"
	CapabilityPropose Capability = "propose"
	CapabilityWrite   Capability = "write"
)

// WriteMode says which effects of an agent apply directly.
type WriteMode string

// The write modes.
const (
	ModeAskFirst    WriteMode = "ask_first"
	ModeCreatesOnly WriteMode = "creates_only"
	ModeNormal      WriteMode = "normal"
)

// WritePolicy is the operator's ceiling over all orgs.
type WritePolicy string

// The write policies.
const (
	PolicyReview    WritePolicy = "review"
	PolicyConflicts WritePolicy = "conflicts"
)

// Posting is the org's Agent posting setting, a key's posting mode, or the mode that a posting meets.
type Posting string

// The posting values. Only an org is review_only.
const (
	PostingReviewOnly Posting = "review_only"
	PostingReview     Posting = "review"
	PostingAutopilot  Posting = "autopilot"
)

// Choice is the posting mode that a caller chose for one call.
type Choice string

// The choices.
const (
	ChoseReview    Choice = "review"
	NoChoice       Choice = "none"
	ChoseAutopilot Choice = "autopilot"
)

// Visibility says who may read a record.
type Visibility string

// The visibilities.
const (
	Restricted Visibility = "restricted"
	Open       Visibility = "open"
)

// Scale lists the values of one type, strictest first.
type Scale[T ~string] []T

// The scales. The trail stores ranks, so a new value goes with a new format of packed facts.
var (
	AgentWritesScale  = Scale[Switch]{Off, On}
	VerificationScale = Scale[Switch]{On, Off}
	Scopes            = Scale[Scope]{ScopeRead, ScopePropose, ScopeWrite}
	Capabilities      = Scale[Capability]{CapabilityNone, CapabilityRead, CapabilityPropose, CapabilityWrite}
	WriteModes        = Scale[WriteMode]{ModeAskFirst, ModeCreatesOnly, ModeNormal}
	WritePolicies     = Scale[WritePolicy]{PolicyReview, PolicyConflicts}
	Postings          = Scale[Posting]{PostingReviewOnly, PostingReview, PostingAutopilot}
	Choices           = Scale[Choice]{ChoseReview, NoChoice, ChoseAutopilot}
	Visibilities      = Scale[Visibility]{Restricted, Open}
)

// Rank is v's place on the scale; an unknown value ranks as the strictest.
func (s Scale[T]) Rank(v T) int { return max(slices.Index(s, v), 0) }

// Read returns a stored value as the code understands it.
func (s Scale[T]) Read(v T) T { return s[s.Rank(v)] }

// Looser reports whether a allows more than b.
func (s Scale[T]) Looser(a, b T) bool { return s.Rank(a) > s.Rank(b) }

// Label is the scope's name on a page.
func (s Scope) Label() string {
	return [...]string{"Read", "Read and propose", "Read, propose and write"}[Scopes.Rank(s)]
}

// Effective is what the scope acts as now. It is for display, and never an input to Decide.
func (s Scope) Effective(agentWrites Switch) Scope {
	if s == ScopeWrite && agentWrites != On {
		return ScopePropose
	}
	return Scopes.Read(s)
}

// Label is the write mode's name on a page.
func (m WriteMode) Label() string {
	return [...]string{"Ask first", "Creates only", "Normal"}[WriteModes.Rank(m)]
}

// Label is the posting value's name on a page.
func (p Posting) Label() string {
	return [...]string{"Review only", "Review", "Autopilot"}[Postings.Rank(p)]
}

// Mode is the posting mode that a call meets in an org with this setting.
func (p Posting) Mode(choice Choice) Posting {
	if choice == ChoseAutopilot && (p == PostingReview || p == PostingAutopilot) || choice == NoChoice && p == PostingAutopilot {
		return PostingAutopilot
	}
	return PostingReview
}

// Readable reports whether agents see records under this capability.
func (c Capability) Readable() bool {
	return c == CapabilityWrite || c == CapabilityPropose || c == CapabilityRead
}
