package record

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Made is a set of versions.
type Made map[madeVersion]bool

type madeVersion struct {
	record id.Record
	number int
}

// QueueMade reads the versions that some changes made.
func QueueMade(b *pgx.Batch, org id.Org, changes []id.Event, into Made) {
	change.QueueEach(b, func(row pgx.Rows) error {
		var v madeVersion
		err := row.Scan(&v.record, &v.number)
		into[v] = true
		return err
	}, `SELECT record_id, version FROM versions WHERE org_id = $1 AND change_id = ANY ($2)`, org, changes)
}

// Rewind gives the Base that a plan on records had before these versions were made, and the version that the record
// at its own path had then. It goes back no further than the last version that is not among them.
func (m Made) Rewind(base string) (earlier string, own id.Record, version int) {
	parts := strings.Split(base, "/")
	for i, part := range parts {
		name, digits, _ := strings.Cut(part, "@")
		record, idErr := id.Parse[id.Record](name)
		number, err := strconv.Atoi(digits)
		if idErr != nil || err != nil {
			continue // no record is at that path
		}
		for m[madeVersion{record, number}] {
			number--
		}
		if parts[i] = name + "@" + strconv.Itoa(number); i == 1 {
			own, version = record, number
		}
	}
	return strings.Join(parts, "/"), own, version
}
