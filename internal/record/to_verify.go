package record

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

func toVerify(reader *change.Caller) *postgres.Where {
	where := postgres.OrgFirst("r.org_id", reader.Org.ID)
	where.And("r.unverified_since > 0 AND NOT r.deleted")
	HideRestricted(where, reader.Person)
	return where
}

// Unverified is a record that agents have written to since it was last verified.
type Unverified struct {
	Head
	Agents []string // the names of those who wrote its latest versions directly, the last first, perhaps repeated
}

// QueueToVerify reads the Unverified records that a person can see, oldest first, starting with from.
func QueueToVerify(b *pgx.Batch, reader *change.Caller, from id.Record, limit int, into *[]Unverified) {
	where := toVerify(reader)
	where.AndIf(!from.IsZero(), "r.id >= ?", from)
	sql := `SELECT ` + headColumns + `, ARRAY(SELECT (SELECT name FROM agents WHERE id = w.agent_id) FROM versions w
			WHERE w.record_id = r.id AND w.version >= greatest(r.unverified_since, r.version - 50) AND w.agent_id IS NOT NULL AND w.approval_id IS NULL
			ORDER BY w.version DESC)
		FROM records` + headJoin + ` WHERE ` + where.SQL() + ` ORDER BY r.org_id, r.id` + postgres.Limit(limit)
	change.QueueAll(b, into, func(u *Unverified) []any { return append(headPlaces(&u.Head), &u.Agents) }, sql, where.Args()...)
}

// QueueToVerifyCount counts the same records, up to a limit.
func QueueToVerifyCount(b *pgx.Batch, reader *change.Caller, limit int, into *int) {
	where := toVerify(reader)
	sql := `SELECT count(*) FROM (SELECT FROM records r WHERE ` + where.SQL() + ` ORDER BY r.org_id, r.id` + postgres.Limit(limit) + `) counted`
	change.QueueValue(b, into, sql, where.Args()...)
}
