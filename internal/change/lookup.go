package change

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/id"
)

// Lookup is a query by an org, $1, and one key, $2. However many keys a batch looks up, it sends one statement,
// at the place of the first: PostgreSQL spends far longer on starting a small statement than on one more key.
type Lookup[K any] struct{ one, many string }

// NewLookup returns the Lookup for a query whose key has that SQL type.
func NewLookup[K any](keyType, sql string) *Lookup[K] {
	// The inner SELECT hides the number of keys from the planner, which would otherwise plan anew for each batch.
	return &Lookup[K]{one: sql, many: `SELECT found.*, wanted_place FROM unnest((SELECT $2::` + keyType + `[])) WITH ORDINALITY wanted (wanted_key, wanted_place),
		LATERAL (` + strings.ReplaceAll(sql, "$2", "wanted_key") + ` OFFSET 0) found`}
}

// Queue calls scan for each row that the key finds.
func (l *Lookup[K]) Queue(b *pgx.Batch, org id.Org, key K, scan func(row pgx.Rows) error) {
	for _, queued := range slices.Backward(b.QueuedQueries) {
		if queued.SQL != l.one {
			continue
		}
		if w, ok := queued.Arguments[0].(*wanted[K]); ok && w.org == org {
			w.keys, w.scans = append(w.keys, key), append(w.scans, scan)
			return
		}
	}
	w := &wanted[K]{lookup: l, org: org, keys: []K{key}, scans: []func(pgx.Rows) error{scan}}
	QueueEach(b, w.scan, l.one, w)
}

// wanted is the keys that one batch looks up.
type wanted[K any] struct {
	lookup *Lookup[K]
	org    id.Org
	keys   []K
	scans  []func(pgx.Rows) error
}

// RewriteQuery implements pgx.QueryRewriter.
func (w *wanted[K]) RewriteQuery(context.Context, *pgx.Conn, string, []any) (string, []any, error) {
	if len(w.keys) == 1 {
		return w.lookup.one, []any{w.org, w.keys[0]}, nil
	}
	return w.lookup.many, []any{w.org, w.keys}, nil
}

func (w *wanted[K]) scan(row pgx.Rows) error {
	if len(w.keys) == 1 {
		return w.scans[0](row)
	}
	values := row.RawValues()
	return w.scans[binary.BigEndian.Uint64(values[len(values)-1])-1](withoutPlace{row})
}

// withoutPlace is a row without its last column.
type withoutPlace struct{ pgx.Rows }

func (r withoutPlace) Scan(into ...any) error { return r.Rows.Scan(append(into, nil)...) }
