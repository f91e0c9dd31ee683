package change

import (
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/id"
	"countersign/internal/policy"
)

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
