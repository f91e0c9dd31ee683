package proposal

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// QueueInsert stores a pending proposal. The transaction fails as a lost race if that takes its agent past the limit.
func QueueInsert(b *pgx.Batch, org id.Org, p *Proposal, fingerprint []byte, pendingLimit change.Limit) {
	b.Queue(`INSERT INTO proposals (org_id, id, agent_id, connection_id, account_id, session, choice, op, target, summary,
			paths, records, restricted_to, because, holds, agent_note, created_at, expires_at, change, salt, fingerprint)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10,
			coalesce($11::text[], '{}'), coalesce($12::uuid[], '{}'), $13, $14, $15, $16, $17, $18, $19, $20, $21)`,
		org, p.ID, p.Agent, p.Connection, p.Account, p.Session, p.Choice, p.Op, p.Target, p.Summary,
		p.Paths, p.Records, p.RestrictedTo, p.Because, p.Holds, p.AgentNote, p.CreatedAt, p.ExpiresAt, p.Stored, p.Salt, fingerprint)
	if pendingLimit != nil {
		b.Queue(`SELECT lost_race() FROM agents WHERE id = $1 AND pending > $2`, p.Agent, *pendingLimit)
	}
}

// widen adds the Reach in $2, $3 and $4 to that of proposal p, whose content may stem from both.
// The id that was drawn for a record which was never made drops out.
const widen = `paths = p.paths || ARRAY(SELECT unnest($2::text[]) EXCEPT SELECT unnest(p.paths)),
	records = coalesce($3::uuid[], p.records) || ARRAY(SELECT id FROM records WHERE id = ANY (p.records) AND id <> ALL ($3)),
	restricted_to = coalesce($4, p.restricted_to)`

// QueueSettle ends a pending proposal. The transaction fails as a lost race if it has ended already.
// reach and preview are what it touched and looked like when it was decided; they may be empty.
func QueueSettle(b *pgx.Batch, proposal id.Proposal, o Outcome, reach Reach, preview []byte) {
	b.Queue(`WITH settled AS (
			UPDATE proposals p SET `+widen+`, state = $5, note = $6, digest = $7, change_id = $8, sha = $9, decided_by = $10,
				decided_at = clock_timestamp(), preview = $11
			WHERE id = $1 AND state = 'pending' RETURNING id)
		SELECT lost_race() WHERE NOT EXISTS (SELECT FROM settled)`,
		proposal, reach.Paths, reach.Records, reach.RestrictedTo, o.State, o.Note, o.Digest, o.Change, o.SHA, o.DecidedBy, preview)
}

// QueueEdit puts a reviewer's edit in place of the stored change, and keeps the agent's own beside it.
// The transaction fails as a lost race if the proposal has ended, so an edit never refills one that was purged.
func QueueEdit(b *pgx.Batch, edited *Proposal) {
	b.Queue(`WITH edited AS (
			UPDATE proposals p SET `+widen+`, original = coalesce(original, change), change = $5, edited = true,
				op = $6, summary = $7, approvers = $8, other_person = $9
			WHERE id = $1 AND state = 'pending' RETURNING id)
		SELECT lost_race() WHERE NOT EXISTS (SELECT FROM edited)`,
		edited.ID, edited.Paths, edited.Records, edited.RestrictedTo, edited.Stored, edited.Op, edited.Summary,
		edited.Quorum.Approvers, edited.Quorum.OtherPerson)
}

// QueueExpire settles a batch of proposals whose time is up, in every org.
// It first locks their agents, whose counts a trigger lowers, in the order that the gate keeps.
func QueueExpire(b *pgx.Batch) {
	b.Queue(`WITH due AS (SELECT id, agent_id FROM proposals WHERE state = 'pending' AND expires_at <= now() LIMIT 1000 FOR UPDATE SKIP LOCKED),
			counted AS (SELECT id FROM agents WHERE id = ANY (ARRAY(SELECT agent_id FROM due)) ORDER BY id FOR NO KEY UPDATE)
		UPDATE proposals SET state = 'expired', decided_at = expires_at
		WHERE id = ANY (ARRAY(SELECT id FROM due)) AND agent_id = ANY (ARRAY(SELECT id FROM counted))`)
}
