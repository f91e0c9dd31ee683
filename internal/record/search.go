package record

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fulltext"
	"countersign/internal/id"
)

// inPath starts a second entry in the index for each word of a record's path.
const inPath = "/"

// QueueSearch reads the records that have every word of a query: first those with all of them in the path,
// then the rest, each in the order of their paths. No record's place depends on any other record.
func QueueSearch(b *pgx.Batch, org id.Org, f Filter, query fulltext.Query, into *[]Found) {
	where := f.where(org)
	inOrg, terms := `s.org_id = `+where.Arg(org), tsqueries(query, "")
	sql := `WITH matched AS MATERIALIZED (
			SELECT record_id, version, min(rank) AS rank FROM (
				SELECT record_id, version, 0 AS rank FROM search_words s
				WHERE ` + inOrg + ` AND words @@ ` + where.Arg(strings.Join(tsqueries(query, inPath), "&")) + `::text::tsquery
				UNION ALL
				SELECT record_id, version, 1 FROM search_words s
				WHERE ` + inOrg + ` AND words @@ ` + where.Arg(strings.Join(terms, "&")) + `::text::tsquery
				UNION ALL
				SELECT record_id, version, 1 FROM search_words s WHERE ` + inOrg + ` AND part = 1 AND NOT EXISTS (
					SELECT FROM unnest(` + where.Arg(terms) + `::text[]) term
					WHERE NOT EXISTS (SELECT FROM search_words p WHERE p.record_id = s.record_id AND p.words @@ term::tsquery))
			) every_way GROUP BY record_id, version)`
	where.AndIf(f.After.Key != "", "(m.rank, r.path_key, r.id) > (?::bigint, ?, ?)", f.After.Rank, f.After.Key, f.After.Record)
	sql += ` SELECT ` + ListColumns + `, m.rank, r.path_key, r.id FROM matched m, LATERAL (SELECT * FROM records WHERE id = m.record_id OFFSET 0) r
		WHERE r.version = m.version AND ` + where.SQL() + ` ORDER BY m.rank, r.path_key, r.id LIMIT ` + where.Arg(f.Limit)
	// The words have no statistics, so these and OFFSET 0 hold the planner to asking the index, then reading each match once.
	b.Queue(`SELECT set_config('enable_seqscan', 'off', true), set_config('enable_indexscan', 'off', true)`)
	change.QueueAll(b, into, foundPlaces, sql, where.Args()...)
}

// tsqueries needs no escaping, since a term holds no quote or backslash.
func tsqueries(query fulltext.Query, marker string) []string {
	terms := make([]string, len(query))
	for i, term := range query {
		if terms[i] = "'" + marker + term.Word + "'"; term.Prefix {
			terms[i] += ":*"
		}
	}
	return terms
}

// QueueAwaitsIndex reads whether any record that passes the filter has yet to be indexed.
func QueueAwaitsIndex(b *pgx.Batch, org id.Org, f Filter, into *bool) {
	where := f.where(org)
	change.QueueValue(b, into, `SELECT EXISTS (SELECT FROM records r WHERE NOT r.indexed AND `+where.SQL()+`)`, where.Args()...)
}

// QueueExcerpts reads an excerpt of each record that was found, holding one record's text at a time.
func QueueExcerpts(b *pgx.Batch, found []Found, query fulltext.Query, into map[id.Record]fulltext.Excerpt) {
	records, versions := make([]id.Record, len(found)), make([]int, len(found))
	for i := range found {
		records[i], versions[i] = found[i].ID, found[i].Version
	}
	change.QueueEach(b, func(row pgx.Rows) error {
		var record id.Record
		var body string
		var fields []byte
		err := row.Scan(&record, &body, &fields)
		into[record] = query.Excerpt(body, fieldValues(fields))
		return err
	}, `SELECT record_id, body, fields FROM unnest($1::uuid[], $2::int[]) found (record_id, version) JOIN versions USING (record_id, version)`,
		records, versions)
}

// fieldValues is the strings and numbers in a record's fields, at any depth, as one text.
func fieldValues(fields jsontext.Value) string {
	var values []string
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(fields)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return strings.Join(values, " · ")
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && read%2 == 1; !isName && (token.Kind() == '"' || token.Kind() == '0') {
			values = append(values, token.String())
		}
	}
}
