package postgres

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	manifestName = "manifest.json"
	// copySettings make the text of a row the same on every server, and lift limits that are meant for requests.
	copySettings = `SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; SET client_encoding = 'UTF8';
		SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET synchronous_commit = on`
	// The job queue is left out: its work is found again from the rows that it follows.
	ownRelations = `relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relname !~ '^(river|goose)_'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')`
)

// ErrNoData means that nobody has an account in the database.
var ErrNoData = errors.New("the database holds no accounts, so there is nothing to back up; check --data-dir and DATABASE_URL")

// manifest describes a backup. It holds no schema: the migrations that it lists make that again.
type manifest struct {
	Migrations []int64    `json:"migrations"`
	Tables     []table    `json:"tables"`
	Sequences  []sequence `json:"sequences"`
}

type table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows" db:"-"`
}

type sequence struct {
	Name string `json:"name"`
	Last int64  `json:"last"`
}

func (t table) file() string { return "tables/" + t.Name + ".copy" }

func (t table) quoted() string { return pgx.Identifier{t.Name}.Sanitize() }

func (t table) withColumns() string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = pgx.Identifier{column}.Sanitize()
	}
	return t.quoted() + " (" + strings.Join(columns, ", ") + ")"
}

// Snapshot is a database as it stood at one moment. Servers go on writing meanwhile.
type Snapshot struct {
	conn     *pgx.Conn
	manifest manifest
	// Keys are the fingerprints that NoteKey was given.
	Keys [][]byte
}

// OpenSnapshot changes nothing, so a newer release can back up an older one's database. Call Close when done.
func OpenSnapshot(ctx context.Context, url string) (*Snapshot, error) {
	conn, err := connect(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	s := &Snapshot{conn: conn}
	if err := s.open(ctx); err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

// Close ends the snapshot.
func (s *Snapshot) Close(ctx context.Context) { _ = s.conn.Close(ctx) }

func (s *Snapshot) open(ctx context.Context) (err error) {
	if _, err := s.conn.Exec(ctx, copySettings); err != nil {
		return err
	}
	if _, err := s.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return err
	}
	if used, err := hasAccounts(ctx, s.conn); err != nil {
		return err
	} else if !used {
		return ErrNoData
	}
	m := &s.manifest
	if m.Tables, err = listTables(ctx, s.conn); err != nil {
		return err
	}
	for _, t := range m.Tables { // a migration now waits for the backup
		if _, err := s.conn.Exec(ctx, "LOCK "+t.quoted()+" IN ACCESS SHARE MODE"); err != nil {
			return err
		}
	}
	err = s.conn.QueryRow(ctx, `SELECT array_agg(version_id ORDER BY version_id) FROM goose_db_version WHERE version_id > 0`).Scan(&m.Migrations)
	if err != nil {
		return err
	}
	m.Sequences, err = collect[sequence](ctx, s.conn,
		`SELECT relname, pg_sequence_last_value(oid) FROM pg_class WHERE `+ownRelations+`
		AND CASE WHEN relkind = 'S' THEN pg_sequence_last_value(oid) IS NOT NULL END`)
	if err == nil && hasTable(m.Tables, "server_keys") {
		err = s.conn.QueryRow(ctx, `SELECT array_agg(fingerprint) FROM server_keys`).Scan(&s.Keys)
	}
	return err
}

// Dump adds every table to the archive, and returns the number of rows.
func (s *Snapshot) Dump(ctx context.Context, archive *zip.Writer) (rows int64, err error) {
	for i, t := range s.manifest.Tables {
		file, err := archive.Create(t.file())
		if err != nil {
			return 0, err
		}
		copied, err := s.conn.PgConn().CopyTo(ctx, file, "COPY "+t.withColumns()+" TO STDOUT")
		if err != nil {
			return 0, fmt.Errorf("copy %s: %w", t.Name, err)
		}
		s.manifest.Tables[i].Rows = copied.RowsAffected()
		rows += copied.RowsAffected()
	}
	file, err := archive.Create(manifestName)
	if err != nil {
		return 0, err
	}
	return rows, json.NewEncoder(file).Encode(s.manifest)
}

func listTables(ctx context.Context, conn *pgx.Conn) ([]table, error) {
	return collect[table](ctx, conn, `SELECT relname, ARRAY(SELECT attname::text FROM pg_attribute
			WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum)
		FROM pg_class WHERE relkind = 'r' AND `+ownRelations+` ORDER BY relname`)
}

func hasTable(tables []table, name string) bool {
	return slices.ContainsFunc(tables, func(t table) bool { return t.Name == name })
}

func hasAccounts(ctx context.Context, conn *pgx.Conn) (has bool, err error) {
	if err = conn.QueryRow(ctx, `SELECT to_regclass('accounts') IS NOT NULL`).Scan(&has); err == nil && has {
		err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM accounts)`).Scan(&has)
	}
	return has, err
}

func collect[T any](ctx context.Context, conn *pgx.Conn, query string) ([]T, error) {
	rows, _ := conn.Query(ctx, query) // the rows carry its error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
