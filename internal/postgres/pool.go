// Package postgres connects to PostgreSQL, migrates it, listens to it, and
// runs a private cluster for installations that bring no database.
package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	agentConnections  = 20
	peopleConnections = 8
	connectTimeout    = 10 * time.Second
	// A request waits less for a connection than background work does, so that its caller gets a quick 503.
	requestWait    = 5 * time.Second
	backgroundWait = 15 * time.Second
)

// A stalled transaction is ended sooner than a lock wait gives up, so that a
// change of access which queues behind it still gets through.
// Plans are kept, so none may count on a table staying as small as it was.
const sessionSettings = `
	SET idle_in_transaction_session_timeout = '10s';
	SET lock_timeout = '15s';
	SET statement_timeout = '30s';
	SET timezone = 'UTC';
	SET jit = off;
	SET enable_seqscan = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// DB holds separate pools so that a flood from agents cannot take the
// connection that an owner needs to stop it.
type DB struct {
	Agents *pgxpool.Pool
	People *pgxpool.Pool

	url   string
	pulse *pulse
}

// Open connects to a migrated database. The URL's pool_max_conns, if it has
// one, sizes the agents' pool.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	size := int32(agentConnections)
	if strings.Contains(url, "pool_max_conns=") {
		size = config.MaxConns
	}
	db := &DB{url: url, pulse: startPulse(ctx, url)}
	if db.Agents, err = db.openPool(ctx, size, requestWait); err == nil {
		if db.People, err = db.openPool(ctx, peopleConnections, requestWait); err == nil {
			return db, nil
		}
		db.Agents.Close()
	}
	db.pulse.stop()
	return nil, err
}

// Close waits for the connections in use and closes both pools.
func (db *DB) Close() {
	db.Agents.Close()
	db.People.Close()
	db.pulse.stop()
}

// OpenPool opens one more pool, of at most size connections, for background work. Close it before db.
func (db *DB) OpenPool(ctx context.Context, size int32) (*pgxpool.Pool, error) {
	return db.openPool(ctx, size, backgroundWait)
}

func (db *DB) openPool(ctx context.Context, size int32, wait time.Duration) (*pgxpool.Pool, error) {
	config, err := parseURL(db.url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.DialFunc = db.pulse.watching(config.ConnConfig.DialFunc)
	config.MaxConns = size
	config.PingTimeout = connectTimeout / 2
	config.ConnConfig.Tracer = boundedWait(wait)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		scanTimesAsUTC(conn)
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the database: %w", err)
	}
	return pool, nil
}

func scanTimesAsUTC(conn *pgx.Conn) {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name:  "timestamptz",
		OID:   pgtype.TimestamptzOID,
		Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
}

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if err != nil {
		return nil, fmt.Errorf("the database URL should look like postgres://user:password@host:5432/name: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "countersign"
	}
	return config, nil
}

// connect opens one connection outside any pool, without the pools' timeouts.
func connect(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config.ConnConfig)
}

// boundedWait limits the wait for a free connection. A tracer is the only
// hook that pgxpool has around that wait.
type boundedWait time.Duration

type waitContext struct {
	context.Context
	cancel context.CancelFunc
}

func (w boundedWait) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(w))
	return waitContext{ctx, cancel}
}

func (boundedWait) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireEndData) {
	if wait, ok := ctx.(waitContext); ok {
		wait.cancel()
	}
}

func (boundedWait) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (boundedWait) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
