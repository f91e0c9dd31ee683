package record

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fulltext"
	"countersign/internal/id"
)

// maxPart is how many bytes of words go in one tsvector, which holds 1 MiB.
const maxPart = 512 << 10

// Unindexed is a record whose present version search does not have.
type Unindexed struct {
	ID   id.Record
	Size int // of its text, in bytes
	Age  time.Duration
}

// QueueOrgsToIndex reads the orgs that have records to index.
func QueueOrgsToIndex(b *pgx.Batch, into *[]id.Org) {
	change.QueueValue(b, into, `SELECT ARRAY(SELECT DISTINCT org_id FROM records WHERE NOT indexed)`)
}

// QueueUnindexed reads an org's records to index, the last written first.
func QueueUnindexed(b *pgx.Batch, org id.Org, limit int, into *[]Unindexed) {
	change.QueueAll(b, into, func(u *Unindexed) []any { return []any{&u.ID, &u.Size, &u.Age} },
		`SELECT id, (SELECT octet_length(body) + octet_length(fields) FROM versions WHERE record_id = r.id AND version = r.version), now() - updated_at
		FROM records r WHERE org_id = $1 AND NOT indexed ORDER BY updated_at DESC LIMIT $2`, org, limit)
}

// Words is the index's rows for some records, column by column.
type Words struct {
	records  []id.Record
	versions []int
	parts    []int
	words    []string
}

// QueueWords reads those of some records that are still to be indexed, and cuts them into words.
func QueueWords(b *pgx.Batch, records []id.Record, into *Words) {
	change.QueueEach(b, func(row pgx.Rows) error {
		var h Head
		err := row.Scan(&h.ID, &h.Version, &h.Path, &h.Body, (*[]byte)(&h.Fields))
		into.add(&h)
		return err
	}, `SELECT r.id, r.version, r.path, v.body, v.fields FROM records`+headJoin+` WHERE r.id = ANY ($1) AND NOT r.indexed`, records)
}

func (w *Words) add(h *Head) {
	seen, parts := map[string]bool{}, [][]byte{nil}
	for _, source := range []struct{ marker, text string }{{inPath, h.Path}, {"", h.Path}, {"", h.Body}, {"", fieldValues(h.Fields)}} {
		for word := range fulltext.Words(source.text) {
			if word = source.marker + word; seen[word] {
				continue
			}
			if seen[word] = true; len(parts[len(parts)-1]) > maxPart {
				parts = append(parts, nil)
			}
			last := &parts[len(parts)-1]
			*last = append(append(*last, word...), ' ')
		}
	}
	for i, part := range parts {
		w.records, w.versions, w.parts, w.words = append(w.records, h.ID), append(w.versions, h.Version), append(w.parts, i), append(w.words, string(part))
	}
}

// QueueIndex stores the words of each record that is still at the version read, so a purge in between stays a purge.
// It waits for other indexers of the org, but passes over a record that a change has locked.
func QueueIndex(b *pgx.Batch, org id.Org, w *Words) {
	b.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('search index ' || $1::uuid, 0))`, org)
	b.Queue(`WITH given AS (SELECT * FROM unnest($2::uuid[], $3::int[], $4::int[], $5::text[]) given (id, version, part, words)),
		locked AS (SELECT id FROM records r WHERE id = ANY ($2) AND NOT indexed AND (id, version) IN (SELECT id, version FROM given) FOR UPDATE SKIP LOCKED),
		marked AS (UPDATE records SET indexed = true WHERE id = ANY (ARRAY(SELECT id FROM locked)) RETURNING id, purged),
		stored AS (INSERT INTO search_words (record_id, part, org_id, version, words)
			SELECT id, part, $1, version, words::tsvector FROM given JOIN marked USING (id) WHERE NOT purged
			ON CONFLICT (record_id, part) DO UPDATE SET version = excluded.version, words = excluded.words)
		DELETE FROM search_words WHERE record_id = ANY (ARRAY(SELECT id FROM marked)) AND (record_id, part) NOT IN (SELECT id, part FROM given)`,
		org, w.records, w.versions, w.parts, w.words)
}

// QueueReindex has the records at the next paths after a key indexed again, and moves the key on. It is empty after the last.
// Search goes on with the words that it has meanwhile.
func QueueReindex(b *pgx.Batch, org id.Org, after *change.PathKey, limit int) {
	change.QueueValue(b, after, `WITH last AS (
			SELECT max(path_key) AS key FROM (SELECT path_key FROM records WHERE org_id = $1 AND path_key > $2 ORDER BY path_key LIMIT $3) next),
		marked AS (UPDATE records SET indexed = false WHERE id = ANY (ARRAY(
			SELECT id FROM records WHERE org_id = $1 AND path_key > $2 AND path_key <= (SELECT key FROM last) AND indexed FOR UPDATE SKIP LOCKED)))
		SELECT coalesce(key, '') FROM last`, org, *after, limit)
}
