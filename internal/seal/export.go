package seal

import (
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// The sealed trail cannot leave out what is restricted.
var errNotAdmin = fault.Forbidden(fault.CodePermission, "The sealed trail holds every event, so only an owner or admin can take a checkpoint or export it.")

// Checkpoint seals all that the org has committed, and returns the checkpoint that covers it.
func (s *Sealer) Checkpoint(ctx context.Context, view *access.View) (*Checkpoint, error) {
	return s.checkpoint(ctx, view, func() error { return s.clock.rewindIfSetBack(ctx, s.pool) })
}

// CountedCheckpoint is Checkpoint for an export, which can afford to count the whole trail first.
func (s *Sealer) CountedCheckpoint(ctx context.Context, view *access.View) (*Checkpoint, error) {
	return s.checkpoint(ctx, view, func() error { return s.recount(ctx, view.Org.ID) })
}

func (s *Sealer) checkpoint(ctx context.Context, view *access.View, findMissed func() error) (*Checkpoint, error) {
	if view.IsAgent() || !view.Person.Administers() {
		return nil, errNotAdmin
	}
	err := findMissed()
	org := view.Org.ID
	for more := true; more && err == nil; {
		more, err = s.sealBatch(ctx, org)
	}
	var signed string
	if err == nil {
		err = s.pool.QueryRow(ctx, `SELECT checkpoint FROM seals WHERE org_id = $1`, org).Scan(&signed)
	}
	if err != nil {
		return nil, err
	}
	return openCheckpoint(signed)
}

// Export writes, as JSON Lines, the trail up to a checkpoint that CountedCheckpoint returned.
func (s *Sealer) Export(ctx context.Context, upTo *Checkpoint, w io.Writer) error {
	for after := int64(0); after < upTo.Size; after += batchSize {
		leaves, err := s.readLeaves(ctx, upTo.Org, after, min(after+batchSize, upTo.Size))
		if err != nil {
			return err
		}
		var lines []byte
		for i := range leaves {
			line, err := json.Marshal(&leaves[i], verbatim)
			if err != nil {
				return err
			}
			lines = append(append(lines, line...), '\n')
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sealer) readLeaves(ctx context.Context, org id.Org, after, last int64) (leaves []leaf, err error) {
	var b pgx.Batch
	var ids []id.Event
	places := map[id.Event]int{}
	change.QueueEach(&b, func(row pgx.Rows) error {
		var l leaf
		var event id.Event
		var hash []byte
		err := row.Scan(&l.Position, &event, &hash, &l.Checkpoint)
		copy(l.Hash[:], hash)
		places[event], ids, leaves = len(leaves), append(ids, event), append(leaves, l)
		return err
	}, `SELECT position, event_id, hash, coalesce(checkpoint, '') FROM seal_leaves
		WHERE org_id = $1 AND position > $2 AND position <= $3 ORDER BY position`, org, after, last)
	if err := s.pool.SendBatch(ctx, &b).Close(); err != nil {
		return nil, err
	}
	return leaves, eachEvent(ctx, s.pool, org, ids, func(event id.Event, encoded []byte) { leaves[places[event]].Event = encoded })
}
