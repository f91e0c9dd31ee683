package seal

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// batch is what one transaction seals.
type batch struct {
	tree     tree
	now      time.Time
	horizon  time.Time // no open transaction can still commit an event from before this
	settled  id.Event
	unsealed []id.Event
}

// sealBatch seals the oldest events that are not sealed yet, and reports whether there may be more.
func (s *Sealer) sealBatch(ctx context.Context, org id.Org) (more bool, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		work, err := lock(ctx, tx, org)
		if err != nil {
			return err
		}
		if more, err = work.find(ctx, tx, org); err != nil {
			return err
		}
		var b pgx.Batch
		b.Queue(`UPDATE seals SET settled = $2 WHERE org_id = $1`, org, work.settled)
		if len(work.unsealed) > 0 {
			if err := s.queueLeaves(ctx, tx, &b, org, work); err != nil {
				return err
			}
		}
		return tx.SendBatch(ctx, &b).Close()
	})
	return more, err
}

func lock(ctx context.Context, tx pgx.Tx, org id.Org) (*batch, error) {
	var b pgx.Batch
	var work batch
	var peaks []byte
	// A plan made while a table was small, or without statistics, would read or sort all of it for every batch.
	postgres.QueueFreshPlans(&b)
	postgres.QueueIndexOrder(&b)
	b.Queue(`INSERT INTO seals (org_id) VALUES ($1) ON CONFLICT DO NOTHING`, org)
	change.QueueEach(&b, func(row pgx.Rows) error { return row.Scan(&work.tree.size, &peaks, &work.settled) },
		`SELECT size, peaks, settled FROM seals WHERE org_id = $1 FOR UPDATE`, org)
	// No transaction of ours lasts a minute. A longer one is a backup or the like, and recount covers the rest.
	change.QueueEach(&b, func(row pgx.Rows) error { return row.Scan(&work.now, &work.horizon) },
		`SELECT now(), greatest(least(min(xact_start), now()), now() - interval '1 minute') - interval '1 second'
		FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`)
	err := tx.SendBatch(ctx, &b).Close()
	work.tree.loadPeaks(peaks)
	return &work, err
}

// find collects unsealed events, and moves settled over those that nothing can still come before.
func (w *batch) find(ctx context.Context, tx pgx.Tx, org id.Org) (more bool, err error) {
	horizon, after := id.Floor[id.Event](w.horizon), w.settled
	for more = true; more && len(w.unsealed) == 0; {
		var sealed bool
		rows, _ := tx.Query(ctx, `SELECT id, coalesce((SELECT true FROM seal_leaves WHERE org_id = $1 AND event_id = e.id), false)
			FROM (SELECT id FROM events WHERE org_id = $1 AND id > coalesce($2::uuid, `+audit.NoID+`) ORDER BY id LIMIT $3) e ORDER BY id`, org, after, batchSize)
		read, err := pgx.ForEachRow(rows, []any{&after, &sealed}, func() error {
			if !sealed {
				w.unsealed = append(w.unsealed, after)
			}
			if after.Compare(horizon) < 0 {
				w.settled = after
			}
			return nil
		})
		if more = read.RowsAffected() == batchSize; err != nil || w.settled == after {
			return more, err
		}
	}
	return more, nil
}

func (s *Sealer) queueLeaves(ctx context.Context, tx pgx.Tx, b *pgx.Batch, org id.Org, w *batch) error {
	first := w.tree.size
	var ids []id.Event
	var hashes [][]byte
	err := eachEvent(ctx, tx, org, w.unsealed, func(event id.Event, encoded []byte) {
		hash := tlog.RecordHash(encoded)
		w.tree.add(hash)
		ids, hashes = append(ids, event), append(hashes, hash[:])
	})
	if err != nil {
		return err
	}
	checkpoint, err := s.signer.sign(org, &w.tree, w.now)
	b.Queue(`INSERT INTO seal_leaves (org_id, position, event_id, hash, checkpoint)
		SELECT $1, $2 + n, id, hash, CASE WHEN $2 + n = $5 THEN $6 END FROM unnest($3::uuid[], $4::bytea[]) WITH ORDINALITY leaf (id, hash, n)`,
		org, first, ids, hashes, w.tree.size, checkpoint)
	b.Queue(`UPDATE seals SET size = $2, peaks = $3, checkpoint = $4 WHERE org_id = $1`, org, w.tree.size, w.tree.storedPeaks(), checkpoint)
	audit.QueueTally(b, org, ids)
	return err
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func eachEvent(ctx context.Context, db querier, org id.Org, ids []id.Event, use func(event id.Event, encoded []byte)) error {
	var e event
	rows, _ := db.Query(ctx, eventsQuery, org, ids)
	_, err := pgx.ForEachRow(rows, e.places(), func() error {
		encoded, err := e.encode()
		use(e.ID, encoded)
		return err
	})
	return err
}
