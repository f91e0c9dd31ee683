package change

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Plan is what a change would do to its target as it stands.
type Plan struct {
	Target  string  // what the trail calls the target: a path or a name, never content
	Summary string  // completes "wants to …", as in "edit notes/plan"
	Touches []Touch // at least one; each is decided, and the strictest outcome holds
	// Notice is a sentence for the answer, about something asked for that has no effect. It holds no content: answers are kept.
	Notice string
	// Base differs whenever the target has moved. It goes into a proposal's digest.
	Base string

	// Invalid is answered in place of a decision, unless the change is refused outright.
	Invalid error
	// Stale is answered to a person whose change is not based on the present version.
	Stale error
	// Conflict means that landing this loses something its author had not seen, so approving it takes an explicit Overwrite.
	Conflict  bool
	Unchanged bool

	SHA       string        // of the version that results, if the target is a record
	Posting   Posting       // set if the change posts a record
	Approvals []Approval    // given to the draft as it stands, before any Request
	ExpiresIn time.Duration // how long a proposal may wait; zero is until it is decided

	// Action names the event of an applied change, and RefusedAction that of a refused one. Both may be empty.
	// An Invalid that forbids is put on the trail under RefusedAction too.
	Action        Action
	RefusedAction Action

	Preview func() Preview
	// Write queues the writes. The first event it returns, if it has no Action, is the detail of the decision's own event.
	Write func(b *pgx.Batch, stamp *Stamp) []Event
}

// Posting binds an approval to one posted version.
type Posting struct {
	Record  id.Record
	Follows int // the version before it; 0 for a new record
	SHA     string
}

// Approval is one person's yes.
type Approval struct {
	ID id.Approval
	By Person
	At time.Time
}

// Stamp is what a job learns once its change is to be applied.
type Stamp struct {
	*Caller
	Change   id.Event
	Proposal id.Proposal // the Request that it came from, if any
	Approval *Approval   // what an agent's change rests on; nil if it is direct
	// Edited means that the reviewer altered the change before approving it, so the text is theirs.
	Edited bool
}

// Direct reports that an agent writes with no person's approval.
func (s *Stamp) Direct() bool { return s.IsAgent() && s.Approval == nil }

// Action names a kind of event on the trail.
type Action string

// Event is something that a target adds to the trail. Its detail never holds content or a secret.
type Event struct {
	Action Action
	Detail jsontext.Value
}

// Detail describes a change on the event of its own decision.
func Detail[D any](detail D) []Event { return []Event{{Detail: Encode(detail)}} }

// MayApprove reports whether the person may approve an agent's change: they need the right to make it themselves,
// and an administrative one takes an owner or admin.
func (p *Plan) MayApprove(person Person) bool {
	for i := range p.Touches {
		t := &p.Touches[i]
		if !t.Permits(person) || t.Effects.Has(policy.EffectAdministrative) && !person.Administers() {
			return false
		}
	}
	return person.Role.AtLeast(Editor)
}

// Effects is every effect of the change.
func (p *Plan) Effects() (effects policy.Effects) {
	for i := range p.Touches {
		effects |= p.Touches[i].Effects
	}
	return effects
}

// Missing is the plan of a change whose target is not there.
func Missing(what string, touches []Touch) Plan {
	return Plan{Target: what, Touches: touches, Invalid: fault.NotFound(what)}
}

// Diff is the usual detail of an event that changes access.
type Diff[T any] struct {
	Before T `json:"before"`
	After  T `json:"after"`
}
