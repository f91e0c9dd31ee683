package proposal

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// QueueApproval records a person's approval of a proposal at one digest.
func QueueApproval(b *pgx.Batch, org id.Org, proposal id.Proposal, digest string, a change.Approval, posting change.Posting) {
	b.Queue(`INSERT INTO approvals (id, org_id, account_id, proposal_id, digest, record_id, record_version, posted_sha, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, nullif($8, ''), $9)`,
		a.ID, org, a.By.ID, proposal, digest, posting.Record, posting.Follows, posting.SHA, a.At)
}

// Given is an approval of a proposal at one digest.
type Given struct {
	change.Approval
	Digest string
}

var approvals = change.NewLookup[id.Proposal]("uuid", `SELECT v.id, v.account_id, (SELECT name FROM accounts WHERE id = v.account_id),
		coalesce((SELECT role FROM members WHERE org_id = $1 AND account_id = v.account_id), ''), v.created_at, v.digest
	FROM approvals v WHERE v.proposal_id = $2 AND v.org_id = $1 ORDER BY v.id`)

// QueueApprovals reads a proposal's approvals, oldest first. Whoever is no longer a member has no role.
func QueueApprovals(b *pgx.Batch, org id.Org, proposal id.Proposal, into *[]Given) {
	approvals.Queue(b, org, proposal,
		change.ScanAll(into, func(g *Given) []any { return []any{&g.ID, &g.By.ID, &g.By.Name, &g.By.Role, &g.At, &g.Digest} }))
}
