package change

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/id"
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

// Checked has a target check a change that is not about to be made, and returns its payload in the stored form.
func Checked[P any](target Target, c Change) (payload P, err error) {
	if _, err := target(id.Org{}, &c); err != nil {
		return payload, err
	}
	return PayloadOf[P](&c)
}
