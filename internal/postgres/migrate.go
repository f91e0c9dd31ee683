package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"countersign/internal/pause"
	"countersign/migrations"
)

const oldestMajor = 15

var errNewerSchema = errors.New("a newer Countersign has applied migration")

// Migrate brings the database's schema up to date. Servers that start at once
// take turns. It refuses a database that a newer release has migrated.
func Migrate(ctx context.Context, url string) error {
	return migrate(ctx, url, migrations.FS)
}

func migrate(ctx context.Context, url string, files fs.FS, leftOut ...int64) error {
	turn, err := connect(ctx, url)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	defer turn.Close(ctx)
	if err := checkServer(ctx, turn); err != nil {
		return err
	}
	if err := awaitTurn(ctx, turn); err != nil {
		return fmt.Errorf("wait for another server's migration: %w", err)
	}

	// Not OpenPool: a migration may take longer than any request should.
	config, err := parseURL(url)
	if err != nil {
		return err
	}
	config.MaxConns = 2
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	defer pool.Close()
	if err := migrateSchema(ctx, pool, files, leftOut); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	if err := migrateJobs(ctx, pool); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var major int
	var encoding string
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).
		Scan(&major, &encoding)
	switch {
	case err != nil:
		return fmt.Errorf("read the database's version: %w", err)
	case major < oldestMajor:
		return fmt.Errorf("the database runs PostgreSQL %d; Countersign needs %d or newer", major, oldestMajor)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s; Countersign needs one created with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// awaitTurn takes a lock that lasts until conn closes. It polls, because a
// blocked statement would deadlock with CREATE INDEX CONCURRENTLY.
func awaitTurn(ctx context.Context, conn *pgx.Conn) error {
	return pause.Until(ctx, func() (taken bool, err error) {
		err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtextextended('countersign migrations', 0))`).Scan(&taken)
		return taken, err
	})
}

func migrateSchema(ctx context.Context, pool *pgxpool.Pool, files fs.FS, leftOut []int64) error {
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithAllowOutofOrder(true), goose.WithDisableGlobalRegistry(true), goose.WithExcludeVersions(leftOut))
	if err != nil {
		return err
	}
	if _, err := provider.GetDBVersion(ctx); err != nil { // creates the table of versions
		return err
	}
	var known []int64
	for _, source := range provider.ListSources() {
		known = append(known, source.Version)
	}
	var unknown int64
	err = pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version WHERE version_id <> ALL($1)`, known).
		Scan(&unknown)
	if err != nil {
		return err
	}
	if unknown != 0 {
		return fmt.Errorf("%w %d, which this one does not know; upgrade this server", errNewerSchema, unknown)
	}
	_, err = provider.Up(ctx)
	return err
}

func migrateJobs(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}
