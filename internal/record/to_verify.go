package record

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

func toVerify(reader *change.Caller) *postgres.Where {
	var where postgres.Where
	where.And("r.org_id = ? AND r.unverified_since > 0 AND NOT r.deleted", reader.Org.ID)
	where.AndIf(!reader.Person.Administers(), "r.visibility = 'open' OR r.author_id = ?", reader.Person.ID)
	return &where
}

// QueueToVerify reads the Unverified records that a person can see, oldest first, starting with from.
func QueueToVerify(b *pgx.Batch, reader *change.Caller, from id.Record, limit int, into *[]Head) {
	where := toVerify(reader)
	where.AndIf(!from.IsZero(), "r.id >= ?", from)
	sql := `SELECT ` + headColumns + ` FROM records` + headJoin + ` WHERE ` + where.SQL() + ` ORDER BY r.id LIMIT ` + where.Arg(limit)
	change.QueueAll(b, into, headPlaces, sql, where.Args()...)
}

// QueueToVerifyCount counts the same records, up to a limit.
func QueueToVerifyCount(b *pgx.Batch, reader *change.Caller, limit int, into *int) {
	where := toVerify(reader)
	sql := `SELECT count(*) FROM (SELECT FROM records r WHERE ` + where.SQL() + ` ORDER BY r.id LIMIT ` + where.Arg(limit) + `) counted`
	change.QueueValue(b, into, sql, where.Args()...)
}

// QueueListedByID reads some records without their text.
func QueueListedByID(b *pgx.Batch, org id.Org, records []id.Record, into *[]Head) {
	change.QueueAll(b, into, ListPlaces, `SELECT `+ListColumns+` FROM records r WHERE r.org_id = $1 AND r.id = ANY ($2)`, org, records)
}
