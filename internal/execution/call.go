package execution

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// QueueClaimCalls starts some queued calls, of any org, and reads them. An agent's queued calls
// to one upstream go one at a time, oldest first, since a later one may build on an earlier one.
func QueueClaimCalls(b *pgx.Batch, limit int, within time.Duration, into *[]Execution) {
	change.QueueAll(b, into, places, claim+`state = 'queued' AND id = ANY (ARRAY(
		SELECT id FROM executions next WHERE op = 'call' AND `+claimable+` AND NOT EXISTS (
			SELECT FROM executions WHERE op = 'call' AND state IN ('queued', 'started') AND due_at > now() AND input IS NOT NULL
				AND agent_id = next.agent_id AND upstream_id = next.upstream_id AND id < next.id)
		LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING `+columns, limit, within)
}

// QueueExtend gives calls that this server is still making more time to end.
func QueueExtend(b *pgx.Batch, running []id.Event, within time.Duration) {
	b.Queue(`UPDATE executions SET due_at = clock_timestamp() + $2::interval WHERE id IN (
		SELECT id FROM executions WHERE id = ANY ($1) AND state = 'started' FOR UPDATE SKIP LOCKED)`, running, within)
}

// QueueHeard notes whether the caller was there to get the outcome.
func QueueHeard(b *pgx.Batch, execution id.Event, heard bool) {
	b.Queue(`UPDATE executions SET unheard = NOT $2 WHERE id = $1 AND unheard = $2`, execution, heard)
}

// Earlier is an agent's last execution of the same call.
type Earlier struct {
	Execution
	Unheard bool
	// Followed means that the agent has since gone on to change something else there.
	Followed bool
}

// QueueAnyEarlier reads whether QueueEarlier could find anything. It costs far less, and the answer is nearly always no.
func QueueAnyEarlier(b *pgx.Batch, fingerprint []byte, within time.Duration, into *bool) {
	change.QueueValue(b, into, `SELECT true FROM executions WHERE fingerprint = $1 AND coalesce(ended_at > now() - $2::interval, true) LIMIT 1`,
		fingerprint, within)
}

// QueueEarlier reads each agent's last execution with this fingerprint, if it is open or ended within that time.
func QueueEarlier(b *pgx.Batch, org id.Org, fingerprint []byte, within time.Duration, into *[]Earlier) {
	change.QueueAll(b, into, func(e *Earlier) []any { return append(places(&e.Execution), &e.Unheard, &e.Followed) },
		`SELECT DISTINCT ON (e.agent_id) `+columns+`, e.unheard, EXISTS (
			SELECT FROM executions WHERE agent_id = e.agent_id AND upstream_id = e.upstream_id AND id > e.id AND created_at > e.ended_at)
		FROM executions e WHERE e.fingerprint = $2 AND e.org_id = $1 AND coalesce(e.ended_at > now() - $3::interval, true)
		ORDER BY e.agent_id, e.id DESC`, org, fingerprint, within)
}

// QueueForgetCalls drops a batch of direct calls that ended more than a day ago, with their results. The trail keeps their steps.
func QueueForgetCalls(b *pgx.Batch) {
	b.Queue(`DELETE FROM executions WHERE id IN (SELECT id FROM executions
		WHERE op = 'call' AND proposal_id IS NULL AND ended_at < now() - interval '24 hours' LIMIT 20000)`)
}
