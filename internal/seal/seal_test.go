package seal

import (
	"log/slog"
	"strings"
	"testing"

	"countersign/internal/id"
	"countersign/internal/postgres/pgtest"
	"countersign/internal/secret"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Statements are first planned while the tables are nearly empty, as on a new server.
func TestSealingReadsEachRowOnlyAFewTimes(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pool, err := pgtest.Open(t).OpenPool(t.Context(), 1)
	check(err)
	defer pool.Close()
	exec := func(sql string, args ...any) {
		t.Helper()
		_, err := pool.Exec(t.Context(), sql, args...)
		check(err)
	}
	key, err := secret.Parse(strings.Repeat("a", 64))
	check(err)
	sealer, err := New(pool, key, slog.Default())
	check(err)
	org := id.New[id.Org]()
	exec(`INSERT INTO orgs (id, name) VALUES ($1, 'Acme')`, org)

	events := 0
	for _, added := range []int{1, 1, 1, 1, 1, 1, 1, 1, 8 * batchSize} {
		exec(`INSERT INTO events (org_id, id, at, action, session, op, target, outcome, because, tool)
			SELECT $1, lpad(to_hex($2 + n), 32, '0')::uuid, now(), '', '', '', '', '', '', '' FROM generate_series(1, $3::int) n`, org, events, added)
		events += added
		for more := true; more; {
			more, err = sealer.sealBatch(t.Context(), org)
			check(err)
		}
	}
	exec(`SELECT pg_stat_force_next_flush()`)
	var sealed, read int
	check(pool.QueryRow(t.Context(), `SELECT (SELECT size FROM seals), sum(seq_tup_read + idx_tup_fetch)
		FROM pg_stat_user_tables WHERE relname IN ('events', 'seal_leaves')`).Scan(&sealed, &read))
	if sealed != events || read < events || read > 4*events {
		t.Errorf("sealing %d of %d events read %d rows", sealed, events, read)
	}
}
