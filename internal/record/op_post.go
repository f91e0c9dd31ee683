package record

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The actions on the trail.
const (
	ActionApproved      change.Action = "document_approved"
	ActionPostedByAgent change.Action = "document_posted_by_agent"
	ActionVerified      change.Action = "record_verified"
)

// CodeCancelled is the conflict of cancelling a record twice.
const CodeCancelled fault.Code = "already-cancelled"

const postedForGood = "Once posted it never changes, and nobody can undo it. Only a credit note corrects it."

func (p *planner) post() {
	if hasContent(p.change) {
		p.out.Summary = "create and post " + p.change.Path
		p.createAs(change.Posted, policy.EffectFinal)
		p.steps[0].says = postedForGood
		return
	}
	p.out.Summary = "post " + p.change.Path
	if p.absent(policy.EffectFinal) {
		return
	}
	p.needDraft()
	s := p.next(p.head)
	s.after.Status, s.says, s.whole = change.Posted, postedForGood, true
	p.touch(s, change.PartMain, policy.EffectFinal, p.shape(policy.ActOther, false))
	if p.baseState() == policy.BaseCurrent {
		p.out.Approvals = p.approvals
	}
}

func (p *planner) needDraft() {
	if p.head.Status != change.Draft {
		p.invalid(fault.Conflict(CodeWrongState, "%s is %s, and only a draft can be posted.", p.head.Path, p.head.Status))
	}
}

func (p *planner) cancel() {
	c := p.change
	p.out.Summary = "cancel " + c.Path + " with a credit note"
	if p.absent(policy.EffectFinal) {
		return
	}
	original := p.head
	if p.cancelled != original.ID {
		p.cancelled, p.again = original.ID, true
	}
	switch {
	case original.Status != change.Posted:
		p.invalid(fault.Conflict(CodeWrongState, "%s is %s, and only a posted record is cancelled. Edit or delete it instead.", c.Path, original.Status))
	case !original.Cancels.IsZero():
		p.invalid(fault.Conflict(CodeWrongState, "%s is a credit note, and cannot be cancelled.", c.Path))
	case p.creditNote != nil:
		p.invalid(fault.Conflict(CodeCancelled, "%s has been cancelled already.", c.Path))
	}
	note := original.Document
	note.Path, note.Body, note.Status = c.To, "Credit note for "+original.Path+"\n\nReason: "+c.Reason+"\n", change.Posted
	s := p.start(note)
	s.meta.Cancels, s.says = original.ID, "A credit note that cancels "+original.Path+" and repeats its fields. Nobody can undo it."
	if original.Visibility != policy.Open {
		s.meta.Author = original.Author
	}
	p.look(c.Path, original, policy.EffectFinal).Shape = p.shape(policy.ActOther, false)
	p.touch(s, change.PartCreated, policy.EffectFinal, policy.ShapeNewDoc)
	if there := p.at(c.To); there.Live() {
		p.taken(there, policy.EffectFinal)
	}
}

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
