package seal

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres/pgtest"
	"countersign/internal/secret"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a sealer with one connection, and an org.
type fixture struct {
	*Sealer
	org id.Org
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	pool, err := pgtest.Open(t).OpenPool(t.Context(), 1)
	check(t, err)
	t.Cleanup(pool.Close)
	key, err := secret.Parse(strings.Repeat("a", 64))
	check(t, err)
	sealer, err := New(pool, key, slog.Default())
	check(t, err)
	f := fixture{sealer, id.New[id.Org]()}
	f.exec(t, `INSERT INTO orgs (id, name) VALUES ($1, 'Acme')`, f.org)
	return f
}

func (f fixture) exec(t *testing.T, sql string, args ...any) {
	t.Helper()
	_, err := f.pool.Exec(t.Context(), sql, args...)
	check(t, err)
}

const insertEvents = `INSERT INTO events (org_id, at, action, session, op, target, outcome, because, tool, id) SELECT $1, now(), '', '', '', '', '', '', '', `

func TestACheckpointCoversWhatFollowsAClockSetBack(t *testing.T) {
	f := newFixture(t)
	owner := &access.View{Caller: change.Caller{Org: change.Org{ID: f.org}, Person: change.Person{Role: change.Owner}}}
	addAndWant := func(at time.Time, want int64) {
		t.Helper()
		f.exec(t, insertEvents+`$2`, f.org, id.At[id.Event](at))
		checkpoint, err := f.Checkpoint(t.Context(), owner)
		if check(t, err); checkpoint.Size != want {
			t.Fatalf("the checkpoint covers %d of %d events", checkpoint.Size, want)
		}
	}
	// All is as it would be had the clock been an hour ahead until now.
	ahead := time.Now().Add(time.Hour)
	addAndWant(ahead, 1)
	f.exec(t, `UPDATE seals SET settled = (SELECT id FROM events)`)
	f.clock.shown = f.clock.shown.Add(time.Hour)
	addAndWant(time.Now(), 2)
	addAndWant(time.Now(), 3)
}

// Statements are first planned while the tables are nearly empty, as on a new server.
func TestSealingReadsEachRowOnlyAFewTimes(t *testing.T) {
	f := newFixture(t)
	events := 0
	for _, added := range []int{1, 1, 1, 1, 1, 1, 1, 1, 8 * batchSize} {
		f.exec(t, insertEvents+`lpad(to_hex($2 + n), 32, '0')::uuid FROM generate_series(1, $3::int) n`, f.org, events, added)
		events += added
		for more := true; more; {
			var err error
			more, err = f.sealBatch(t.Context(), f.org)
			check(t, err)
		}
	}
	f.exec(t, `SELECT pg_stat_force_next_flush()`)
	var sealed, read int
	check(t, f.pool.QueryRow(t.Context(), `SELECT (SELECT size FROM seals), sum(seq_tup_read + idx_tup_fetch)
		FROM pg_stat_user_tables WHERE relname IN ('events', 'seal_leaves')`).Scan(&sealed, &read))
	if sealed != events || read < events || read > 4*events {
		t.Errorf("sealing %d of %d events read %d rows", sealed, events, read)
	}
}
