package execution

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/id"
)

// QueueExpireWithProposal makes the last moment to claim an execution the moment that its proposal expires.
func QueueExpireWithProposal(b *pgx.Batch, execution id.Event) {
	b.Queue(`UPDATE executions e SET due_at = p.expires_at FROM proposals p WHERE e.id = $1 AND p.id = e.proposal_id`, execution)
}
