package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/migrations"
)

// ErrHasData means that a restore would have overwritten something.
var ErrHasData = errors.New("the database already holds accounts, and a restore overwrites nothing; " +
	"give it a new --data-dir or an empty database")

// Restore fills a database that holds no accounts from what Snapshot.Dump wrote: with all the rows or none.
// beforeCommit can still call it off. The schema is left as the backup had it, for Migrate.
func Restore(ctx context.Context, url string, backup fs.FS, beforeCommit func() error) (rows int64, err error) {
	var m manifest
	text, err := fs.ReadFile(backup, manifestName)
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return 0, fmt.Errorf("the backup is damaged: %w", err)
	}
	later, err := migrationsBesides(m.Migrations)
	if err != nil {
		return 0, err
	}
	conn, err := connect(ctx, url)
	if err != nil {
		return 0, fmt.Errorf("open the database: %w", err)
	}
	defer conn.Close(ctx) // which rolls back what is not committed
	if err := checkUnused(ctx, conn); err != nil {
		return 0, err
	}
	if err := migrate(ctx, url, migrations.FS, later...); errors.Is(err, errNewerSchema) {
		return 0, errors.New("the database has a newer schema than the backup; give it a new --data-dir or an empty database")
	} else if err != nil {
		return 0, err
	}
	if rows, err = m.load(ctx, conn, backup); err != nil {
		return 0, err
	}
	if err := beforeCommit(); err != nil {
		return 0, err
	}
	_, err = conn.Exec(ctx, "COMMIT")
	return rows, err
}

// migrationsBesides lists the migrations of this release that a backup has not had.
func migrationsBesides(applied []int64) (rest []int64, err error) {
	names, err := fs.Glob(migrations.FS, "*.sql")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		number, _, _ := strings.Cut(name, "_")
		version, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(applied, version) {
			rest = append(rest, version)
		}
	}
	if len(names)-len(rest) != len(applied) {
		return nil, errors.New("a newer Countersign made this backup; upgrade this one")
	}
	return rest, nil
}

func checkUnused(ctx context.Context, conn *pgx.Conn) error {
	used, err := hasAccounts(ctx, conn)
	if used {
		return ErrHasData
	}
	return err
}

// load leaves its transaction open.
func (m *manifest) load(ctx context.Context, conn *pgx.Conn, backup fs.FS) (rows int64, err error) {
	if _, err := conn.Exec(ctx, copySettings+"; BEGIN"); err != nil {
		return 0, err
	}
	reinstate, err := m.suspendChecks(ctx, conn)
	if err != nil {
		return 0, err
	}
	if err := checkUnused(ctx, conn); err != nil { // again, now that the tables are locked
		return 0, err
	}
	for _, t := range m.Tables {
		if err := t.load(ctx, conn, backup); err != nil {
			return 0, fmt.Errorf("restore %s: %w", t.Name, err)
		}
		rows += t.Rows
	}
	for _, s := range m.Sequences {
		if _, err := conn.Exec(ctx, `SELECT setval(quote_ident($1)::regclass, $2)`, s.Name, s.Last); err != nil {
			return 0, err
		}
	}
	_, err = conn.Exec(ctx, reinstate)
	return rows, err
}

// suspendChecks turns off triggers and foreign keys in a way that needs no superuser, and returns the SQL that undoes it.
// Triggers would refuse approvals and count proposals twice. The foreign keys are checked when they come back.
func (m *manifest) suspendChecks(ctx context.Context, conn *pgx.Conn) (reinstate string, err error) {
	type check struct{ Table, Off, On string }
	checks, err := collect[check](ctx, conn, `SELECT relname, format('DROP CONSTRAINT %I', conname),
			format('ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(k.oid))
		FROM pg_constraint k JOIN pg_class ON pg_class.oid = conrelid WHERE contype = 'f' AND `+ownRelations+`
		UNION ALL SELECT relname, 'DISABLE TRIGGER USER', 'ENABLE TRIGGER USER' FROM pg_class WHERE relkind = 'r' AND `+ownRelations)
	if err != nil {
		return "", err
	}
	var off, on strings.Builder
	for _, c := range checks {
		if hasTable(m.Tables, c.Table) {
			fmt.Fprintf(&off, "ALTER TABLE %s %s;", pgx.Identifier{c.Table}.Sanitize(), c.Off)
			fmt.Fprintf(&on, "ALTER TABLE %s %s;", pgx.Identifier{c.Table}.Sanitize(), c.On)
		}
	}
	_, err = conn.Exec(ctx, off.String())
	return on.String(), err
}

func (t table) load(ctx context.Context, conn *pgx.Conn, backup fs.FS) error {
	file, err := backup.Open(t.file())
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := conn.Exec(ctx, "DELETE FROM "+t.quoted()); err != nil { // the rows that migrations add
		return err
	}
	copied, err := conn.PgConn().CopyFrom(ctx, file, "COPY "+t.withColumns()+" FROM STDIN")
	if err != nil {
		return err
	}
	if copied.RowsAffected() != t.Rows {
		return fmt.Errorf("the backup is damaged: it has %d of %d rows", copied.RowsAffected(), t.Rows)
	}
	_, err = conn.Exec(ctx, "ANALYZE "+t.quoted())
	return err
}
