package proposal

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Twin is an earlier proposal of the very same change.
type Twin struct {
	ID    id.Proposal
	Agent id.Agent
	State State
	Note  string

	expiresAt, decidedAt *time.Time
}

// Counts reports whether the twin still waits, or was rejected in the last 24 hours.
func (t *Twin) Counts(now time.Time) bool {
	if t.State == Rejected {
		return now.Sub(*t.decidedAt) < 24*time.Hour
	}
	return t.expiresAt == nil || t.expiresAt.After(now)
}

// IS NOT DISTINCT FROM keeps the planner off the indexes that start with the org.
var twins = change.NewLookup[[]byte]("bytea", `SELECT id, agent_id, state, note, expires_at, decided_at FROM proposals
	WHERE fingerprint = $2 AND state IN ('pending', 'rejected') AND org_id IS NOT DISTINCT FROM $1`)

// QueueTwins reads the pending and rejected proposals with this fingerprint.
func QueueTwins(b *pgx.Batch, org id.Org, fingerprint []byte, into *[]Twin) {
	twins.Queue(b, org, fingerprint,
		change.ScanAll(into, func(t *Twin) []any { return []any{&t.ID, &t.Agent, &t.State, &t.Note, &t.expiresAt, &t.decidedAt} }))
}
