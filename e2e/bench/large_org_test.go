package bench

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"countersign/e2e/upstreamtest"
)

const (
	manyAgents    = 1000
	manyRecords   = 100_000
	manyProposals = 100_000
	manyEvents    = 1_000_000
)

// copies adds so many rows to a table, each like one of its models in turn.
type copies struct {
	table, models string
	count         int
	// altered gives SQL for the columns that differ. It may use the model's columns and the copy's number, n.
	altered map[string]string
}

// past spreads copies over the 29 days before the benchmark.
type past struct{ start time.Time }

func (p past) milliseconds(n string, of int) string {
	return fmt.Sprintf("(%d + (%s)::bigint * %d)", p.start.UnixMilli(), n, (29*24*time.Hour).Milliseconds()/int64(of))
}

func (p past) time(n string, of int) string {
	return "to_timestamp(" + p.milliseconds(n, of) + " / 1000.0)"
}

// id is SQL for the id of the nth of so many things of one kind.
func (p past) id(kind int, n string, of int) string {
	return fmt.Sprintf("encode(int8send(%s << 16 | %d) || int8send(hashint8extended(%s, %d)), 'hex')::uuid", p.milliseconds(n, of), 0x7000+kind, n, kind)
}

func (p past) copies() []copies {
	agentOf := func(n string) string { return p.id(1, n, manyAgents) }
	connectionOf := func(n string) string { return p.id(2, n, manyAgents) }
	// A hash, so that no agent's rows are all like the same model.
	someone := fmt.Sprint("abs(hashint4(n)) % ", manyAgents)
	agent, connection, record := agentOf(someone), connectionOf(someone), p.id(3, "n", manyRecords)
	path := `CASE WHEN n % 10 = 0 THEN 'notes/old-' || n ELSE 'team' || n % 97 || '/project-' || n % 20 || '/' || n END`
	return []copies{
		{"events", "agent_id IS NOT NULL", manyEvents, map[string]string{
			"id": p.id(5, "n", manyEvents), "at": p.time("n", manyEvents), "agent_id": agent, "connection_id": connection, "target": "target || n",
			"records":     "CASE WHEN records IS NOT NULL THEN ARRAY[" + p.id(3, "n / 10", manyRecords) + "] END",
			"proposal_id": "CASE WHEN proposal_id IS NOT NULL THEN " + p.id(4, "n / 10", manyProposals) + " END",
		}},
		{"proposals", "state = 'pending'", manyProposals, map[string]string{
			"id": p.id(4, "n", manyProposals), "created_at": p.time("n", manyProposals), "agent_id": agent, "connection_id": connection,
			"fingerprint": "sha256(int4send(n))",
		}},
		{"proposals", "state = 'approved'", manyProposals / 5, map[string]string{
			"id": p.id(6, "n", manyProposals/5), "created_at": p.time("n", manyProposals/5), "decided_at": p.time("n", manyProposals/5),
			"agent_id": agent, "connection_id": connection,
		}},
		{"records", "path = 'notes/0'", manyRecords, map[string]string{"id": record, "path": path, "path_key": path, "updated_at": p.time("n", manyRecords)}},
		{"versions", "path = 'notes/0'", manyRecords, map[string]string{
			"record_id": record, "path": path, "change_id": p.id(5, "n * 10", manyEvents), "agent_id": agent, "connection_id": connection,
		}},
		{"search_words", "record_id = (SELECT id FROM records WHERE path = 'notes/0')", manyRecords, map[string]string{
			"record_id": record, "words": "words || ('word' || n % 5000)::tsvector",
		}},
		{"agents", "name = 'Agent 0'", manyAgents, map[string]string{"id": agentOf("n"), "name": "'Worker ' || n", "name_key": "'worker ' || n"}},
		{"connections", "agent_id = (SELECT id FROM agents WHERE name = 'Agent 0')", manyAgents, map[string]string{
			"id": connectionOf("n"), "agent_id": agentOf("n"), "budget_id": connectionOf("n"),
		}},
		{"budgets", "used > 0", manyAgents, map[string]string{"id": connectionOf("n")}},
	}
}

// insert goes round the triggers, so that nobody is notified of the copies.
func (c copies) insert(ctx context.Context, tx pgx.Tx) error {
	var columns []string
	err := tx.QueryRow(ctx, `SELECT array_agg(attname::text) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND attgenerated = '' AND NOT attisdropped`,
		c.table).Scan(&columns)
	if err != nil {
		return err
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = cmp.Or(c.altered[column], column)
	}
	_, err = tx.Exec(ctx, fmt.Sprintf(`SET LOCAL session_replication_role = replica; SET LOCAL statement_timeout = 0;
		SET LOCAL enable_mergejoin = off; SET LOCAL gin_pending_list_limit = '64MB';
		WITH model AS MATERIALIZED (SELECT *, row_number() OVER () - 1 AS place FROM %[1]s WHERE %[2]s)
		INSERT INTO %[1]s (%[3]s) SELECT %[4]s FROM generate_series(0, %[5]d - 1) n JOIN model ON place = n %% (SELECT count(*) FROM model)`,
		c.table, c.models, strings.Join(columns, ", "), strings.Join(values, ", "), c.count))
	return err
}

// enlarge gives the org a month's past, made of copies of its rows. Their sealing is marked as done, with no leaves.
func (o *sampleOrg) enlarge(b *testing.B) {
	b.Helper()
	o.Server.Stop()
	before := past{time.Now().AddDate(0, 0, -29).Add(-time.Hour)}
	var tables errgroup.Group
	tables.SetLimit(3)
	for _, c := range before.copies() {
		tables.Go(func() error {
			return pgx.BeginFunc(b.Context(), o.Server.DB.People, func(tx pgx.Tx) error { return c.insert(b.Context(), tx) })
		})
	}
	if err := tables.Wait(); err != nil {
		b.Fatal(err)
	}
	o.Server.Exec(b, `UPDATE seals SET size = size + $1`, manyEvents)
	o.Server.Exec(b, `UPDATE agents g SET pending = (SELECT count(*) FROM proposals WHERE agent_id = g.id AND state = 'pending')`)
	o.Server.Exec(b, `INSERT INTO tallies SELECT org_id, $1::date + n, id, NULL, 14, 14, 5, 0, 1, 600
		FROM generate_series(0, 28) n, agents WHERE name LIKE 'Worker %' ORDER BY n`, before.start)
	o.Server.Exec(b, `INSERT INTO tallies SELECT org_id, day, org_id, NULL, sum(applied), sum(proposed), sum(refused), 0, sum(decided), sum(waited)
		FROM tallies WHERE day < current_date GROUP BY org_id, day ON CONFLICT DO NOTHING`)
	for _, table := range []string{"events", "proposals", "versions", ""} {
		o.Server.Exec(b, `VACUUM ANALYZE `+table)
	}
	o.Server = o.Server.Another(b, upstreamtest.Flags...)
}
