package proposal

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// QueueGetVisible reads, with their content and in the order given, those of some proposals that the reader may see.
func QueueGetVisible(b *pgx.Batch, reader *change.Caller, proposals []id.Proposal, into *[]Proposal) {
	where := Filter{}.visibleTo(reader)
	sql := `SELECT ` + Columns + contentColumns + ` FROM unnest(` + where.Arg(proposals) + `::uuid[]) WITH ORDINALITY named (id, place),
		LATERAL (SELECT * FROM proposals WHERE id = named.id OFFSET 0) p WHERE ` + where.SQL() + ` ORDER BY place`
	change.QueueAll(b, into, placesWithContent, sql, where.Args()...)
}
