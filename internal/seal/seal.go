// Package seal keeps a Merkle log of each org's trail, behind the write path, and checks exports of it.
//
// Events do not commit in the order of their ids, so the log has an order of its own, and sealing looks again
// at every id that an open transaction could still commit. Nothing rests on transaction ids, which a restore changes.
package seal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/audit"
	"countersign/internal/id"
	"countersign/internal/pause"
	"countersign/internal/secret"
)

const (
	batchSize = 1000
	interval  = 2 * time.Second
	// restFactor keeps sealing to a fifth of one core, however heavy the writes are.
	restFactor   = 4
	recountEvery = 24 * time.Hour
)

// Sealer seals events. Any number of servers may run one on the same database.
type Sealer struct {
	pool   *pgxpool.Pool
	signer signer
	log    *slog.Logger
	clock  clockWatch
}

// New returns a Sealer whose signing key comes from the server's key.
func New(pool *pgxpool.Pool, key *secret.Key, log *slog.Logger) (*Sealer, error) {
	signer, err := newSigner(key.Derive("trail checkpoints"))
	return &Sealer{pool: pool, signer: signer, log: log}, err
}

// Run seals new events until ctx ends. Orgs take turns, so a busy one does not hold up the others.
func (s *Sealer) Run(ctx context.Context) {
	for recounted := (time.Time{}); ctx.Err() == nil; {
		clockErr := s.clock.rewindIfSetBack(ctx, s.pool)
		var recountErr error
		if time.Since(recounted) > recountEvery {
			recounted = time.Now()
			_, recountErr = s.eachOrg(ctx, `SELECT org_id FROM seals`, func(org id.Org) (bool, error) { return false, s.recount(ctx, org) })
		}
		more, err := s.eachOrg(ctx, `SELECT o.id FROM orgs o LEFT JOIN seals s ON s.org_id = o.id
			WHERE (SELECT id FROM events WHERE org_id = o.id ORDER BY id DESC LIMIT 1) > coalesce(s.settled, `+audit.NoID+`)`,
			func(org id.Org) (bool, error) { return s.sealBatch(ctx, org) })
		if err = errors.Join(clockErr, recountErr, err); err != nil && ctx.Err() == nil {
			s.log.ErrorContext(ctx, "seal the trail", "error", err)
		}
		if !more {
			_ = pause.For(ctx, interval)
		}
	}
}

func (s *Sealer) eachOrg(ctx context.Context, query string, work func(id.Org) (more bool, err error)) (more bool, failed error) {
	rows, _ := s.pool.Query(ctx, query)
	orgs, err := pgx.CollectRows(rows, pgx.RowTo[id.Org])
	if err != nil {
		return false, err
	}
	for _, org := range orgs {
		started := time.Now()
		behind, err := work(org)
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("org %s: %w", org, err))
		}
		more = more || behind && err == nil
		_ = pause.For(ctx, min(restFactor*time.Since(started), interval))
	}
	return more, failed
}

// recount has sealing start over if it has missed an event, such as one that a script wrote with an old id.
func (s *Sealer) recount(ctx context.Context, org id.Org) error {
	_, err := s.pool.Exec(ctx, `UPDATE seals s SET settled = NULL WHERE org_id = $1 AND
		(SELECT count(*) FROM events WHERE org_id = $1 AND id <= s.settled) <>
		s.size - (SELECT count(*) FROM seal_leaves WHERE org_id = $1 AND event_id > s.settled)`, org)
	return err
}
