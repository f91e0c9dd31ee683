package policy

// Matches is the set of verdicts among the rules that match a change.
type Matches uint8

// The members of Matches. A set without RulesChecked reads as a Never rule matching.
const (
	RulesChecked Matches = 1 << iota
	MatchNever
	MatchAsk
	MatchOrgAllow
	MatchAgentAllow
)

// Facts is all that a decision about one touched thing rests on.
// The zero value of each field is its strictest.
type Facts struct {
	Scope       Scope
	Capability  Capability // the folder's; write where there is no folder
	AgentWrites Switch
	WritePolicy WritePolicy
	Posting     Posting // the org's setting
	Choice      Choice
	WriteMode   WriteMode // the agent's own, or else the org's default
	Visibility  Visibility
	Shape       Shape
	Effects     Effects
	Rules       Matches

	ByPerson       bool // a person acts as themselves
	OnlyReads      bool // a tool call that changes nothing
	Permitted      bool // the person may do this
	Granted        bool // the agent has the capabilities that this needs
	OpenToAgents   bool // it is not something that only a person does
	SparesPosted   bool
	SparesAccepted bool
	Unchanged      bool
	Approved       bool
	Trusted        bool
	FollowsDefault bool // the agent's own write mode is unset
	BudgetLeft     bool
	DailyLeft      bool
	NotRejected    bool // no person rejected this very change in the last 24 hours
	QueueHasRoom   bool
}
