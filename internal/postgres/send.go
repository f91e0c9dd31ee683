package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Batcher is a pool, a connection or a transaction.
type Batcher interface {
	SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults
}

// Send sends what queue adds in one round trip. Outside a transaction, the statements make one.
func Send(ctx context.Context, db Batcher, queue func(b *pgx.Batch)) error {
	var b pgx.Batch
	queue(&b)
	return db.SendBatch(ctx, &b).Close()
}
