// Package pgtest gives each test a database of its own on real PostgreSQL.
// A test binary has one temporary cluster, started on first use. Tests get one
// that does not wait for the disk; benchmarks get a durable one.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/postgres"
)

const template = "migrated"

var (
	volatile = server{durability: postgres.Volatile}
	durable  = server{durability: postgres.Durable}
)

// Main runs the tests, removes their clusters and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if err := errors.Join(volatile.stop(), durable.stop()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// URL returns the address of a fresh, migrated database that is dropped after the test.
func URL(tb testing.TB) string {
	tb.Helper()
	return serverFor(tb).create(tb, template)
}

// EmptyURL is URL without the migrations.
func EmptyURL(tb testing.TB) string {
	tb.Helper()
	return serverFor(tb).create(tb, "template0")
}

// Open connects to a fresh, migrated database until the test ends.
func Open(tb testing.TB) *postgres.DB {
	tb.Helper()
	db, err := postgres.Open(tb.Context(), URL(tb))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(db.Close)
	return db
}

type server struct {
	durability postgres.Durability
	once       sync.Once
	cluster    *postgres.Cluster
	err        error
	databases  atomic.Int64
}

func serverFor(tb testing.TB) *server {
	if _, ok := tb.(*testing.B); ok {
		return &durable
	}
	return &volatile
}

func (s *server) create(tb testing.TB, from string) string {
	tb.Helper()
	s.once.Do(func() { s.err = s.start(context.Background()) })
	if s.err != nil {
		tb.Fatal(s.err)
	}
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	if err := s.exec(context.Background(), "CREATE DATABASE "+name+" TEMPLATE "+from); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.exec(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			tb.Error(err)
		}
	})
	return s.cluster.DatabaseURL(name)
}

func (s *server) start(ctx context.Context) (err error) {
	if s.cluster, err = postgres.StartTemporary(ctx, s.durability, os.Stderr); err != nil {
		return err
	}
	if err := s.exec(ctx, "CREATE DATABASE "+template); err != nil {
		return err
	}
	return postgres.Migrate(ctx, s.cluster.DatabaseURL(template))
}

func (s *server) exec(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, s.cluster.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

func (s *server) stop() error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.Stop()
}
