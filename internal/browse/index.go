package browse

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/pause"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/record"
)

const (
	// One transaction indexes this many records, or fewer once they have this many bytes.
	batchRecords, batchBytes = 250, 1 << 20
	// A search first indexes up to this many records, and starts no batch after this long.
	catchUpRecords, catchUpTime = 10_000, 3 * time.Second
	// The same for one org's turn in the background.
	turnRecords, turnTime = 1000, 100 * time.Millisecond

	idleRest, longestRest = time.Second, time.Minute
	// With heavyWrites from the last heavyWindow still to do, the indexer rests heavyRest times as long as it has worked.
	heavyWrites, heavyWindow, heavyRest = 200, 15 * time.Second, 50

	reindexChunk = 2000
)

// sender sends statements as one transaction.
type sender func(ctx context.Context, queue func(b *pgx.Batch)) error

func (r *Browser) senderFor(view *access.View) sender {
	return func(ctx context.Context, queue func(b *pgx.Batch)) error { return r.reader.Send(ctx, view, queue) }
}

// index works through an org's newest records to index, for about so long, and returns the backlog that it found.
func (send sender) index(ctx context.Context, org id.Org, limit int, budget time.Duration) (backlog []record.Unindexed, err error) {
	if err := send(ctx, func(b *pgx.Batch) { record.QueueUnindexed(b, org, limit, &backlog) }); err != nil {
		return nil, err
	}
	for rest, start := backlog, time.Now(); len(rest) > 0 && time.Since(start) < budget; {
		var batch []id.Record
		for size := 0; len(rest) > 0 && len(batch) < batchRecords && size < batchBytes; rest = rest[1:] {
			batch, size = append(batch, rest[0].ID), size+rest[0].Size
		}
		var words record.Words
		if err := send(ctx, func(b *pgx.Batch) { record.QueueWords(b, batch, &words) }); err != nil {
			return nil, err
		}
		if err := send(ctx, func(b *pgx.Batch) { record.QueueIndex(b, org, &words) }); err != nil {
			return nil, err
		}
	}
	return backlog, nil
}

// catchUp indexes what has just been written, and reports whether records that pass the filter are still to do.
func (r *Browser) catchUp(ctx context.Context, view *access.View, filter record.Filter) (indexing bool, err error) {
	backlog, err := r.senderFor(view).index(ctx, view.Org.ID, catchUpRecords, catchUpTime)
	if err == nil && len(backlog) > 0 {
		err = r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueAwaitsIndex(b, view.Org.ID, filter, &indexing) })
	}
	return indexing, err
}

// KeepIndex indexes committed records until ctx ends. It gives way to writes.
func KeepIndex(ctx context.Context, pool *pgxpool.Pool, log *slog.Logger) {
	send := sender(func(ctx context.Context, queue func(b *pgx.Batch)) error {
		var b pgx.Batch
		queue(&b)
		return pool.SendBatch(ctx, &b).Close()
	})
	for rest := idleRest; pause.For(ctx, rest) == nil; {
		var err error
		if rest, err = send.indexEveryOrg(ctx); err != nil && ctx.Err() == nil && !postgres.Unavailable(err) {
			log.ErrorContext(ctx, "index records for search", "error", err)
		}
	}
}

// indexEveryOrg gives each org a turn, and says how long to rest.
func (send sender) indexEveryOrg(ctx context.Context) (rest time.Duration, failed error) {
	start := time.Now()
	var orgs []id.Org
	if err := send(ctx, func(b *pgx.Batch) { record.QueueOrgsToIndex(b, &orgs) }); err != nil {
		return idleRest, err
	}
	writes, behind := 0, false
	for _, org := range orgs {
		backlog, err := send.index(ctx, org, turnRecords, turnTime)
		if err != nil {
			failed = err
		}
		behind = behind || len(backlog) > batchRecords
		for _, waiting := range backlog {
			if waiting.Age < heavyWindow {
				writes++
			}
		}
	}
	switch worked := time.Since(start); {
	case writes >= heavyWrites:
		return min(max(heavyRest*worked, idleRest), longestRest), failed
	case behind:
		return worked, failed
	default:
		return max(worked, idleRest), failed
	}
}

// Reindex rebuilds the org's search index, and reports whether that goes on in the background.
func (r *Browser) Reindex(ctx context.Context, view *access.View) (indexing bool, err error) {
	if err := mayReindex(view); err != nil {
		return false, err
	}
	for after := change.PathKey(""); ; {
		if err := r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueReindex(b, view.Org.ID, &after, reindexChunk) }); err != nil {
			return false, err
		}
		if after == "" {
			return r.catchUp(ctx, view, readableBy(view))
		}
	}
}

func mayReindex(view *access.View) error {
	const needsWrite = "Rebuilding the search index needs the scope %s, and this connection's is %s. Its person can use Change access on the Connect page."
	switch scope := view.Connection.Scope; {
	case !view.Person.Role.AtLeast(change.Editor):
		return fault.Forbidden(fault.CodePermission, "A viewer cannot rebuild the search index. An editor, admin or owner can.")
	case !view.IsAgent() || view.EffectiveScope() == policy.ScopeWrite:
		return nil
	case scope == policy.ScopeWrite:
		return fault.Forbidden(fault.Code(policy.BecauseAgentWritesOff),
			"Agent writes is off for %s, so an agent cannot rebuild the search index. An owner or admin can turn it on in Settings.", view.Org.Name)
	case scope == policy.ScopePropose:
		return fault.Forbidden(fault.Code(policy.BecauseProposeOnly), needsWrite, policy.ScopeWrite.Label(), scope.Label())
	default:
		return fault.Forbidden(fault.Code(policy.BecauseReadOnly), needsWrite, policy.ScopeWrite.Label(), scope.Label())
	}
}
