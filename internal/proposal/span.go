package proposal

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// MaxCount is where counting a span stops.
const MaxCount = 1000

// Span is the proposals from one id to another, both included. With no First, it starts at the oldest.
type Span struct{ First, Last id.Proposal }

// QueueSpan reads, oldest first and without content, the proposals in a span that the reader may see.
// count takes no notice of the filter's limit, and stops at MaxCount.
func QueueSpan(b *pgx.Batch, reader *change.Caller, f Filter, span Span, into *[]Proposal, count *int) {
	where := f.visibleTo(reader)
	where.AndIf(!span.First.IsZero(), "p.id >= ?", span.First)
	where.And("p.id <= ?", span.Last)
	from := ` FROM proposals p WHERE ` + where.SQL() + ` ORDER BY p.org_id, p.id LIMIT `
	*count = 0
	sql := `SELECT ` + Columns + `, (SELECT count(*) FROM (SELECT` + from + where.Arg(MaxCount) + `) counted)` + from + where.Arg(f.Limit)
	change.QueueAll(b, into, func(p *Proposal) []any { return append(Places(p), count) }, sql, where.Args()...)
}
