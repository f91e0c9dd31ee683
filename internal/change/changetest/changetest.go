// Package changetest runs a target's jobs on real PostgreSQL, for tests of the nouns that lie below the gate.
package changetest

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

// WantInvalid fails the test unless err is a caller's error about the field.
func WantInvalid(tb testing.TB, err error, field string) {
	tb.Helper()
	e, ok := fault.As(err)
	if !ok || e.Field != field || e.Status/100 != 4 || !strings.Contains(e.Message, field) || len(e.Message) > 1000 {
		tb.Errorf("got %.1000v, want a short error that names %s", err, field)
	}
}

// WantRefused fails the test unless the target refuses the payload for the field.
func WantRefused(tb testing.TB, target change.Target, payload, field string) {
	tb.Helper()
	_, err := target(id.New[id.Org](), &change.Change{Payload: jsontext.Value(payload)})
	if err == nil {
		tb.Errorf("%.200s was accepted", payload)
		return
	}
	WantInvalid(tb, err, field)
}

// Org is an org with default settings in a test's database.
type Org struct {
	ID id.Org
	tb testing.TB
	db *postgres.DB
}

// NewOrg makes an org in a fresh database.
func NewOrg(tb testing.TB) *Org {
	tb.Helper()
	return (&Org{tb: tb, db: pgtest.Open(tb)}).Neighbour()
}

// Neighbour makes another org in the same database.
func (o *Org) Neighbour() *Org {
	o.tb.Helper()
	other := &Org{id.New[id.Org](), o.tb, o.db}
	other.Exec(`INSERT INTO orgs (id, name) VALUES ($1, 'Acme')`)
	return other
}

// Send sends what queue adds to a batch.
func (o *Org) Send(queue func(b *pgx.Batch)) {
	o.tb.Helper()
	if err := postgres.Send(o.tb.Context(), o.db.People, queue); err != nil {
		o.tb.Fatal(err)
	}
}

// Exec runs a statement in which $1 is the org's id.
func (o *Org) Exec(sql string, args ...any) {
	o.tb.Helper()
	o.Send(func(b *pgx.Batch) { b.Queue(sql, append([]any{o.ID}, args...)...) })
}

// PolicyVersion reads the version under which servers cache the org's policy.
func (o *Org) PolicyVersion() (version int64) {
	o.tb.Helper()
	o.Send(func(b *pgx.Batch) {
		b.Queue(`SELECT policy_version FROM orgs WHERE id = $1`, o.ID).QueryRow(func(row pgx.Row) error { return row.Scan(&version) })
	})
	return version
}

// Plan plans a payload from its stored form, as an approval would.
func (o *Org) Plan(target change.Target, payload string) change.Plan {
	o.tb.Helper()
	c := change.Change{Payload: jsontext.Value(payload)}
	if _, err := target(o.ID, &c); err != nil {
		o.tb.Fatalf("%s: %v", payload, err)
	}
	stored := string(c.Payload)
	job, err := target(o.ID, &c)
	if err != nil || string(c.Payload) != stored {
		o.tb.Fatalf("the stored form %s became %s: %v", stored, c.Payload, err)
	}
	o.Send(job.Read)
	caller := change.Caller{Org: change.Org{ID: o.ID, Settings: change.Settings{DefaultCapability: policy.CapabilityWrite}}, Now: time.Now()}
	plan, err := job.Plan(&change.Scene{Caller: &caller})
	if err != nil {
		o.tb.Fatalf("%s: %v", payload, err)
	}
	return plan
}

// Apply plans and writes a payload that must alter the org's policy, and returns the trail's detail.
func (o *Org) Apply(target change.Target, payload string) (detail jsontext.Value) {
	o.tb.Helper()
	plan, version := o.Plan(target, payload), o.PolicyVersion()
	if plan.Invalid != nil || plan.Unchanged {
		o.tb.Fatalf("%s: invalid %v, unchanged %v", payload, plan.Invalid, plan.Unchanged)
	}
	o.Send(func(b *pgx.Batch) { detail = plan.Write(b, &change.Stamp{})[0].Detail })
	if o.PolicyVersion() == version {
		o.tb.Fatalf("%s left the policy version as it was", payload)
	}
	return detail
}
