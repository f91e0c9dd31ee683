package change

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Target checks a change's input, brings it to its stored form in place, and returns the job that carries it out.
// It does no I/O, and gives the same job when handed the stored form again.
type Target func(org id.Org, c *Change) (Job, error)

// Targets says which target handles each op.
type Targets map[Op]Target

// Job is one change on its way through the gate. It queues SQL; only the gate sends it.
// The gate may run Locks, Read and Plan several times.
type Job interface {
	// Locks names what must hold still until the commit.
	Locks() Locks
	// Read queues the reads that Plan needs, with callbacks that keep the rows in the job.
	// They are sent before the caller is authenticated, and must be limited to the org.
	Read(b *pgx.Batch)
	// Plan is pure. An error from it reaches any member, so one that tells what the target holds goes in Plan.Invalid.
	Plan(scene *Scene) (Plan, error)
}

// ErrAgain from Plan makes the gate start over, because the job has learnt of more that it must lock and read.
var ErrAgain = errors.New("change: plan again")

// Locks is what a job needs to itself.
type Locks struct {
	// Org is for whatever changes access: the whole org holds still.
	Org bool
	// Names are locked within the org. A record's is its path key; others start with a NUL and a noun.
	Names []string
}

// Kind is a type of record.
type Kind struct {
	Structural bool
	// Check holds fields to the kind's schema. It is nil if there is none.
	Check func(fields jsontext.Value) error
}

// Scene is what a job knows besides its own reads.
type Scene struct {
	*Caller
	Kinds map[string]Kind
}

// Plan is what a change would do to its target as it stands.
type Plan struct {
	Target  string  // what the trail calls the target: a path or a name, never content
	Summary string  // completes "wants to …", as in "edit notes/plan"
	Touches []Touch // at least one; each is decided, and the strictest outcome holds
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

// Part is the part that a touched record plays in a change. It tells rules what else the change amounts to.
type Part uint8

// The parts.
const (
	PartMain       Part = iota // what the op says, and no more
	PartCreated                // comes into being, as with a post at a free path or a credit note
	PartRewritten              // has its text changed by an op other than update
	PartSuperseded             // is marked superseded by another record
	PartAbsorbed               // is deleted by a merge
	PartLeaves                 // the place that a move or set_kind takes it from
	PartEnters                 // the place that it is taken to; always follows its PartLeaves
)

// Place is where a record stands, as far as rules and folders care.
type Place struct {
	Path PathKey
	Kind string
}

// Subject is what rules match on, conditions aside. The trail keeps it.
type Subject struct {
	Op      Op // the gate fills this in
	Part    Part
	Effects policy.Effects
	Place
	Other Place  // for PartLeaves and PartEnters, the other end
	Tool  string // a tool's or an action's name
}

// Touch is one thing that a change acts on.
type Touch struct {
	Subject
	Record id.Record
	Shape  policy.Shape // leave empty where there is no record

	// For rules' conditions. Before is nil for a new record and After for a deleted one.
	Before, After *Document
	Args          jsontext.Value

	Needs Role // the least role that may do this
	// RestrictedTo is the author of a record that is, or would be, restricted.
	RestrictedTo id.Account
	Upstream     id.Upstream // one that the agent must have been given

	OnlyReads      bool
	PersonOnly     bool
	Administers    bool // needs the administration capability, whatever its effects
	AltersPosted   bool
	AltersAccepted bool
}

// Administrative is the touch of a change to the org's set-up that needs the given role.
func Administrative(needs Role) []Touch {
	return []Touch{{Subject: Subject{Effects: policy.EffectAdministrative}, Needs: needs}}
}

// ByPersonOnly is the touch of something that no agent may do.
func ByPersonOnly(needs Role) []Touch {
	return []Touch{{Subject: Subject{Effects: policy.EffectEdit}, Needs: needs, PersonOnly: true}}
}

// Permits reports whether the person may do this to the touched thing.
func (t *Touch) Permits(p Person) bool { return p.Role.AtLeast(t.Needs) && p.MaySee(t.RestrictedTo) }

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
