package postgres_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// run executes sql on a connection of its own.
func run(t *testing.T, url, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	check(t, err)
}

func ask(t *testing.T, url, sql string) (answer string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), sql).Scan(&answer))
	return answer
}

func TestConnectionsAreBoundedDurableAndInUTC(t *testing.T) {
	t.Parallel()
	db, err := postgres.Open(t.Context(), pgtest.URL(t)+"&timezone=Asia/Tokyo&synchronous_commit=off")
	check(t, err)
	defer db.Close()
	for _, pool := range []*pgxpool.Pool{db.Agents, db.People} {
		var settings string
		var now time.Time
		check(t, pool.QueryRow(t.Context(), `
			SELECT string_agg(current_setting(name), ' '), now()
			FROM unnest('{idle_in_transaction_session_timeout,lock_timeout,statement_timeout,timezone,synchronous_commit}'::text[]) name`,
		).Scan(&settings, &now))
		if settings != "10s 15s 30s UTC on" || now.Location() != time.UTC {
			t.Errorf("settings %q, times in %v", settings, now.Location())
		}
	}
}

func TestAgentsCannotTakePeoplesConnections(t *testing.T) {
	t.Parallel()
	db := pgtest.Open(t)
	size := db.Agents.Config().MaxConns
	if size < 16 {
		t.Errorf("16 writers would queue for %d connections", size)
	}
	for range size {
		conn, err := db.Agents.Acquire(t.Context())
		check(t, err)
		t.Cleanup(conn.Release)
	}
	check(t, db.People.Ping(t.Context()))
}

func TestWaitForAConnectionIsBounded(t *testing.T) {
	t.Parallel()
	config := pgtest.Open(t).Agents.Config()
	config.MaxConns = 1
	config.ConnConfig.Tracer = postgres.BoundedWait(time.Second)
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	check(t, err)
	defer pool.Close()
	conn, err := pool.Acquire(t.Context())
	check(t, err)
	defer conn.Release()
	if err := pool.Ping(t.Context()); !postgres.Unavailable(err) {
		t.Errorf("a full pool gave %v", err)
	}
	check(t, conn.Ping(t.Context()))
}

func TestUnavailable(t *testing.T) {
	t.Parallel()
	db := pgtest.Open(t)
	holder, err := db.People.Acquire(t.Context())
	check(t, err)
	defer holder.Release()
	_, err = holder.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
	check(t, err)
	for sql, want := range map[string]bool{
		"SET LOCAL lock_timeout = 1; SELECT pg_advisory_xact_lock(1)": true,
		"SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)":         true,
		"SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)":  true,
		"SELECT 1/0": false,
		"SELECT 1":   false,
	} {
		if _, err := db.Agents.Exec(t.Context(), sql); postgres.Unavailable(err) != want {
			t.Errorf("%s: Unavailable(%v) is not %v", sql, err, want)
		}
	}
	if _, err := postgres.Open(t.Context(), "host="+t.TempDir()); !postgres.Unavailable(err) {
		t.Errorf("no server gave %v", err)
	}
	for _, err := range []error{pgx.ErrNoRows, context.Canceled, errors.New("other")} {
		if postgres.Unavailable(err) {
			t.Errorf("%v counts as unavailable", err)
		}
	}
}

func TestBadURLIsExplainedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	_, err := postgres.Open(t.Context(), "postgres://me:hunter2@localhost:port/name")
	wantError(t, err, "should look like")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is in %q", err)
	}
}
