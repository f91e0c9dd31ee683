package record

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

func (p *planner) purge() {
	p.out.Summary = "purge " + p.change.Path
	if p.head == nil {
		p.absent(policy.EffectDestructive)
		return
	}
	p.remove(change.PartMain, "The text and fields of every version are erased for good. Nobody can undo this.").
		AltersAccepted = p.head.Status == change.Accepted
}

// queueErase erases a record's content, and each salt or unsalted digest against which a guess at it could be tested.
// A trigger erases its words in search.
func (p *planner) queueErase(b *pgx.Batch) {
	keys := make([]change.PathKey, len(p.history))
	for i, path := range p.history {
		keys[i] = change.KeyOf(path)
	}
	// A plan that was made while the tables were small would go on reading all of them.
	postgres.QueueFreshPlans(b)
	b.Queue(`UPDATE versions SET body = '', fields = '{}', sha = '' WHERE record_id = $1`, p.head.ID)
	b.Queue(`UPDATE records SET purged = true, salt = NULL WHERE id = $1`, p.head.ID)
	b.Queue(`UPDATE approvals SET posted_sha = NULL WHERE record_id = $1`, p.head.ID)
	b.Queue(eraseProposals, p.org, p.head.ID, p.history, keys)
	b.Queue(eraseAnswers, p.org, keys)
}

// eraseProposals erases the proposals about record $2, which has had the paths $3 with the keys $4. Those are the ones
// that touch it, unless only to supersede it, and the ones for a new record at one of its paths. A new record that
// waits at a path which this one had left by then is another's.
const eraseProposals = `WITH stays AS MATERIALIZED (
		SELECT key, max(until) FILTER (WHERE NOT deleted AND status <> 'archived') AS until
		FROM (SELECT path, deleted, status, lead(created_at) OVER (ORDER BY version) AS until FROM versions WHERE record_id = $2) v
			JOIN unnest($3::text[], $4::text[]) known (path, key) USING (path) GROUP BY key),
	erased AS (
		UPDATE proposals p SET change = NULL, original = NULL, fingerprint = NULL, salt = NULL, preview = NULL, agent_note = '', sha = '',
			note = CASE state WHEN 'pending' THEN 'Its record was purged.' ELSE '' END,
			state = CASE state WHEN 'pending' THEN 'withdrawn' ELSE state END, decided_at = coalesce(decided_at, clock_timestamp())
		WHERE id = ANY (ARRAY(
			SELECT id FROM proposals WHERE cardinality(paths) = 1 AND paths[1] = ANY ($4) AND org_id = $1
			UNION ALL
			SELECT id FROM (SELECT id, org_id FROM proposals WHERE cardinality(paths) > 1 AND paths && $4 OFFSET 0) several WHERE org_id = $1))
		AND CASE
			WHEN $2 = ANY (records) THEN edited OR op NOT IN ('create', 'post', 'update', 'splice') OR paths[1] IN (SELECT key FROM stays)
			WHEN paths[1] = ANY ($4) THEN NOT EXISTS (SELECT FROM records r WHERE r.id = p.records[1]) AND EXISTS (
				SELECT FROM stays WHERE key = p.paths[1] AND (p.created_at <= until OR p.op = 'update' OR p.state <> 'pending'))
			END
		RETURNING id)
	UPDATE approvals SET posted_sha = NULL WHERE proposal_id = ANY (ARRAY(SELECT id FROM erased)) AND posted_sha IS NOT NULL`

// eraseAnswers empties what is kept under the idempotency keys that were used at the paths $2.
// The keys stay, so that a late repeat cannot bring the content back.
const eraseAnswers = `UPDATE idempotency_keys SET request = '', answer = '' WHERE ctid = ANY (ARRAY(
	SELECT ctid FROM (SELECT ctid, org_id FROM idempotency_keys WHERE paths && $2::text[] OFFSET 0) used WHERE org_id = $1))`
