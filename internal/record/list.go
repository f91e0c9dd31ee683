package record

import (
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// Filter narrows a listing. Apart from Readable, zero fields do not narrow.
type Filter struct {
	Folder  change.PathKey
	Kind    string
	Status  change.Status // archived records are listed only when asked for
	Deleted bool          // the deleted records, in place of the rest
	After   Position
	Limit   int

	// Readable adds the read check, as conditions on records r. It is required.
	Readable func(where *postgres.Where)
}

// Position is a record's place in a listing. Archived and deleted records can share a path, so it has the id too.
type Position struct {
	Rank   int // in a search, 0 for a record whose path has every word, and 1 for the rest
	Key    change.PathKey
	Record id.Record
}

// where holds for the records r that pass the filter, on whichever page.
func (f *Filter) where(org id.Org) *postgres.Where {
	where := new(postgres.Where)
	where.And("r.org_id = ?", org)
	where.AndIf(f.Deleted, "r.deleted AND NOT r.purged")
	where.AndIf(!f.Deleted, "NOT r.deleted")
	where.AndIf(f.Folder != "", "r.path_key > ? AND r.path_key < ?", f.Folder+"/", f.Folder+"0") // 0 follows / in byte order
	where.AndIf(f.Kind != "", "r.kind = ?", f.Kind)
	where.AndIf(f.Status != "", "r.status = ?", f.Status)
	// Said outright, since a prepared plan uses a partial index only for what the query's text implies.
	where.AndIf(f.Kind != "" && f.Kind != defaultKind, "r.kind <> 'note'")
	where.AndIf(f.Status != "" && f.Status != change.Draft, "r.status <> 'draft'")
	where.AndIf(f.Status == "" && !f.Deleted, "r.status <> 'archived'")
	f.Readable(where)
	return where
}

// HideRestricted adds the condition that record r is not restricted from the reader.
func HideRestricted(where *postgres.Where, reader change.Person) {
	where.AndIf(!reader.Administers(), "r.visibility = 'open' OR r.author_id = ?", reader.ID)
}

// Found is a record in a listing, without its text.
type Found struct {
	Head
	Position Position
}

// QueueList reads records in the order of their paths.
func QueueList(b *pgx.Batch, org id.Org, f Filter, into *[]Found) {
	where := f.where(org)
	where.AndIf(f.After.Key != "", "r.path_key >= ? AND (r.path_key > ? OR r.id > ?)", f.After.Key, f.After.Key, f.After.Record)
	sql := `SELECT ` + ListColumns + `, 0, r.path_key, r.id FROM records r WHERE ` + where.SQL() + ` ORDER BY r.path_key, r.id LIMIT ` + where.Arg(f.Limit)
	queueInPathOrder(b, into, sql, where)
}

// queueInPathOrder keeps the planner from sorting a whole folder, as it would on misjudging how many records pass.
func queueInPathOrder(b *pgx.Batch, into *[]Found, sql string, where *postgres.Where) {
	postgres.QueueIndexOrder(b)
	change.QueueAll(b, into, foundPlaces, sql, where.Args()...)
}

func foundPlaces(f *Found) []any {
	return append(ListPlaces(&f.Head), &f.Position.Rank, &f.Position.Key, &f.Position.Record)
}

// QueueContents reads the live records directly in the filter's folder, and the first record of each folder in it.
// It steps over the rest of those folders, however many records they hold, and leaves out the digests.
func QueueContents(b *pgx.Batch, org id.Org, f Filter, into *[]Found) {
	where := f.where(org)
	prefix := ""
	if f.Folder != "" {
		prefix = string(f.Folder) + "/"
	}
	rest := `substr(r.path_key, ` + where.Arg(utf8.RuneCountInString(prefix)+1) + `::int)`
	// A position here is the least key that can come next. No character in a path comes before the space.
	sql := `WITH RECURSIVE entry (found, next, n) AS (
			SELECT NULL::records, ` + where.Arg(f.After.Key) + `::text COLLATE "C", 0
			UNION ALL
			SELECT step.*, n + 1 FROM entry, LATERAL (
				SELECT r, CASE WHEN strpos(` + rest + `, '/') = 0 THEN r.path_key || ' '
					ELSE ` + where.Arg(prefix) + ` || split_part(` + rest + `, '/', 1) || '0' END
				FROM records r WHERE ` + where.SQL() + ` AND r.path_key >= entry.next ORDER BY r.path_key LIMIT 1) step
			WHERE n < ` + where.Arg(f.Limit) + `)
		SELECT ` + metaColumns + `, '', 0, entry.next, r.id FROM entry, LATERAL (SELECT (found).*) r WHERE n > 0 ORDER BY n`
	queueInPathOrder(b, into, sql, where)
}
