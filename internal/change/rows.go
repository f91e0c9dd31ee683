package change

import "github.com/jackc/pgx/v5"

// QueueEach queues a query and calls scan for each of its rows. No rows is not an error,
// which matters in a batch: any error there drops the connection's prepared statements.
func QueueEach(b *pgx.Batch, scan func(row pgx.Rows) error, sql string, args ...any) {
	b.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// QueueAll queues a query and puts its rows in into, each scanned into the places that columns names.
func QueueAll[T any](b *pgx.Batch, into *[]T, columns func(*T) []any, sql string, args ...any) {
	QueueEach(b, ScanAll(into, columns), sql, args...)
}

// QueueOne is QueueAll for at most one row. With none, into is nil.
func QueueOne[T any](b *pgx.Batch, into **T, columns func(*T) []any, sql string, args ...any) {
	QueueEach(b, ScanOne(into, columns), sql, args...)
}

// ScanAll empties into, and returns the scan of QueueAll.
func ScanAll[T any](into *[]T, columns func(*T) []any) func(pgx.Rows) error {
	*into = nil
	return func(row pgx.Rows) error {
		*into = append(*into, *new(T))
		return row.Scan(columns(&(*into)[len(*into)-1])...)
	}
}

// ScanOne empties into, and returns the scan of QueueOne.
func ScanOne[T any](into **T, columns func(*T) []any) func(pgx.Rows) error {
	*into = nil
	return func(row pgx.Rows) error {
		*into = new(T)
		return row.Scan(columns(*into)...)
	}
}

// QueueValue queues a query for one value. With no row, into is left as it is.
func QueueValue[T any](b *pgx.Batch, into *T, sql string, args ...any) {
	QueueEach(b, func(row pgx.Rows) error { return row.Scan(into) }, sql, args...)
}

// Batch lets a door hand a noun's reads to access.Reader without knowing the database driver.
type Batch = pgx.Batch
