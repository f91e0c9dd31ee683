package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

func TestFusedWritesDoWhatTheyDidApart(t *testing.T) {
	t.Parallel()
	pool := pgtest.Open(t).People
	if _, err := pool.Exec(t.Context(), `CREATE TABLE numbers (n integer)`); err != nil {
		t.Fatal(err)
	}
	const insert = postgres.Fusable + `INSERT INTO numbers VALUES ($2::int - $1::int)`
	var b pgx.Batch
	b.Queue(postgres.Fusable+`WITH own AS (INSERT INTO numbers VALUES ($1)) INSERT INTO numbers VALUES ($2)`, 1, 2)
	b.Queue(insert, 10, 13)
	b.Queue(insert, 20, 24)
	b.Queue(`UPDATE numbers SET n = n * 10`)
	b.Queue(insert, 30, 35)
	b.Queue(insert, 40, 46)
	if postgres.Fuse(&b); b.Len() != 3 {
		t.Errorf("%d statements, want 3", b.Len())
	}
	var got string
	b.Queue(`SELECT string_agg(n::text, ' ' ORDER BY n) FROM numbers`).QueryRow(func(row pgx.Row) error { return row.Scan(&got) })
	if err := pool.SendBatch(t.Context(), &b).Close(); err != nil || got != "5 6 10 20 30 40" {
		t.Errorf("got %q, %v", got, err)
	}
}
