package postgres_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"

	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

func TestServersMayMigrateAtOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	var servers errgroup.Group
	for range 4 {
		servers.Go(func() error { return postgres.Migrate(t.Context(), url) })
	}
	check(t, servers.Wait())
	if got := ask(t, url, `SELECT (count(*) = count(DISTINCT version_id) AND to_regclass('river_job') IS NOT NULL)::text FROM goose_db_version`); got != "true" {
		t.Error("a migration ran twice or not at all")
	}
}

func migrationsNumbered(numbers ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, number := range numbers {
		files[number+"_table.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\nCREATE TABLE t" + number + " ();")}
	}
	return files
}

func TestGapsAreFilledAndANewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	check(t, postgres.MigrateFiles(t.Context(), url, migrationsNumbered("1", "7")))
	check(t, postgres.MigrateFiles(t.Context(), url, migrationsNumbered("1", "3", "7")))
	run(t, url, "SELECT FROM t1, t3, t7")
	wantError(t, postgres.MigrateFiles(t.Context(), url, migrationsNumbered("1", "3")), "newer Countersign has applied migration 7")
	wantError(t, postgres.MigrateFiles(t.Context(), url, migrationsNumbered("1", "7")), "newer Countersign has applied migration 3")
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	run(t, url, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
	defer run(t, url, "DROP DATABASE latin WITH (FORCE)")
	latin := strings.Replace(url, "/"+ask(t, url, "SELECT current_database()")+"?", "/latin?", 1)
	wantError(t, postgres.Migrate(t.Context(), latin), "encoding is LATIN1")
}
