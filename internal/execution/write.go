package execution

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// New is an execution that a target's Write adds.
type New struct {
	Op     change.Op
	Target string         // the tool's or the action's name
	Input  jsontext.Value // what whoever claims it is to carry out
	// Started means that the caller carries it out at once, so nobody can claim it.
	Started bool
	// Within is the time to claim it, or, if it has started, to report its outcome.
	Within time.Duration

	Upstream    id.Upstream
	Fingerprint []byte
}

// QueueInsert adds the execution of the stamped change.
func QueueInsert(b *pgx.Batch, stamp *change.Stamp, n New) {
	b.Queue(postgres.Fusable+`INSERT INTO executions (id, org_id, proposal_id, account_id, agent_id, connection_id, session, op, target,
			upstream_id, fingerprint, input, state, started_at, due_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
			CASE WHEN $13 THEN 'started' ELSE 'queued' END, CASE WHEN $13 THEN clock_timestamp() END, clock_timestamp() + $14::interval)`,
		stamp.Change, stamp.Org.ID, stamp.Proposal, stamp.Person.ID, stamp.Agent.ID, stamp.Connection.ID, stamp.Session, n.Op, n.Target,
		n.Upstream, n.Fingerprint, []byte(n.Input), n.Started, n.Within)
}

// QueueExpireWithProposal makes the last moment to claim an execution the moment that its proposal expires.
func QueueExpireWithProposal(b *pgx.Batch, execution id.Event) {
	b.Queue(`UPDATE executions e SET due_at = p.expires_at FROM proposals p WHERE e.id = $1 AND p.id = e.proposal_id`, execution)
}

const (
	claimable = `state = 'queued' AND due_at > clock_timestamp()`
	claim     = `UPDATE executions e SET state = 'started', started_at = clock_timestamp(), due_at = clock_timestamp() + $2::interval WHERE `
)

// QueueClaim starts an execution, whose outcome is unknown unless it is reported within that time.
// The transaction fails as a lost race if it has been claimed or has expired since it was read.
func QueueClaim(b *pgx.Batch, execution id.Event, within time.Duration) {
	b.Queue(`WITH claimed AS (`+claim+`id = $1 AND `+claimable+` RETURNING id)
		SELECT lost_race() WHERE NOT EXISTS (SELECT FROM claimed)`, execution, within)
}

const end = `UPDATE executions SET state = $2, detail = $3, result = $4, input = NULL, ended_at = clock_timestamp()
	WHERE id = $1 AND state IN ('started', 'unknown')`

// QueueEnd stores an outcome, unless one has been stored already.
func QueueEnd(b *pgx.Batch, execution id.Event, o Outcome) {
	b.Queue(end, execution, o.State, o.Detail, []byte(o.Result))
}

// QueueReport is QueueEnd where several may report at once. The transaction fails as a lost race unless CheckEnd still passes.
func QueueReport(b *pgx.Batch, execution id.Event, o Outcome) {
	b.Queue(`WITH ended AS (`+end+` RETURNING id) SELECT lost_race() WHERE NOT EXISTS (SELECT FROM ended)`, execution, o.State, o.Detail, []byte(o.Result))
}

// QueueLapse ends a batch of executions whose time is up, in every org.
func QueueLapse(b *pgx.Batch) {
	b.Queue(`UPDATE executions e SET state = ` + stateNow + `, input = NULL, ended_at = due_at WHERE id IN (
		SELECT id FROM executions WHERE state IN ('queued', 'started') AND due_at <= now() LIMIT 1000 FOR UPDATE SKIP LOCKED)`)
}
