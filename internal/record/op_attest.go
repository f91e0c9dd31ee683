package record

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The events of what a person says about a version.
const (
	ActionApproved change.Action = "document_approved"
	ActionVerified change.Action = "record_verified"
)

// attest plans something that a person says about the version they saw. It makes no new version.
func (p *planner) attest(action change.Action) bool {
	if p.absent(policy.EffectEdit) {
		p.out.Touches[0].PersonOnly = true
		return false
	}
	p.look(p.change.Path, p.head, policy.EffectEdit).PersonOnly = true
	p.out.Action, p.out.SHA = action, p.head.Digest
	p.shape(policy.ActOther, false)
	p.invalid(p.out.Stale)
	return true
}

func (p *planner) queueVerify(b *pgx.Batch) {
	b.Queue(`UPDATE records SET unverified_since = 0, verified_through = version WHERE id = $1`, p.head.ID)
}

func (p *planner) verify() {
	if !p.attest(ActionVerified) {
		return
	}
	p.out.Unchanged = p.head.UnverifiedSince == 0
	p.out.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event {
		p.queueVerify(b)
		return change.Detail(referTo(&p.head.Meta, p.head.Version, p.head.Digest))
	}
}

type approvedDetail struct {
	Approval id.Approval `json:"approval_id"`
	Reference
}

func (p *planner) approveDraft() {
	if !p.attest(ActionApproved) {
		return
	}
	p.needDraft()
	posted := step{before: p.head, after: p.head.Document}
	posted.after.Status = change.Posted
	p.invalid(p.check(&posted))
	p.out.Unchanged = slices.ContainsFunc(p.approvals, func(a change.Approval) bool { return a.By.ID == p.scene.Person.ID })
	p.out.Write = func(b *pgx.Batch, stamp *change.Stamp) []change.Event {
		approval := id.At[id.Approval](stamp.Now)
		b.Queue(`INSERT INTO approvals (id, org_id, account_id, record_id, record_version, posted_sha, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`, approval, p.org, stamp.Person.ID, p.head.ID, p.head.Version, posted.after.SHA(), stamp.Now)
		p.queueVerify(b)
		return change.Detail(approvedDetail{approval, referTo(&p.head.Meta, p.head.Version, p.head.Digest)})
	}
}
