package gate

import (
	"crypto/rand"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

func (s *submission) propose(tx *Tx, j *judgement, pending *proposal.Twin) {
	if pending != nil {
		s.answer.ProposalID = pending.ID
	} else {
		p := newProposal(tx, j)
		proposal.QueueInsert(tx.Writes, tx.View.Org.ID, p, s.fingerprint, s.pendingLimit(tx.View))
		s.answer.ProposalID = p.ID
	}
	s.answer.ReviewURL = s.gate.ReviewURL(tx.View.Org.ID, s.answer.ProposalID)
	tx.Record(j.decisionEvent(audit.ChangeProposed, "", s.answer.ProposalID))
}

// pendingLimit is none for a replacement, which leaves the queue as long as it was.
func (s *submission) pendingLimit(view *access.View) change.Limit {
	if s.replaced != nil {
		return nil
	}
	return view.Org.PendingLimit
}

func newProposal(tx *Tx, j *judgement) *proposal.Proposal {
	view, now := j.view, tx.tick()
	p := &proposal.Proposal{
		ID: id.At[id.Proposal](now), CreatedAt: now,
		Agent: view.Agent.ID, Connection: view.Connection.ID, Account: view.Person.ID, Session: view.Session, Choice: view.Choice,
		Op: j.change.Op, Target: j.plan.Target, Summary: j.plan.Summary, Reach: j.reach(),
		Because: j.decision.Because(), Holds: j.decision.Holds(), AgentNote: j.change.Note,
		Content: proposal.Content{Stored: change.Encode(j.change), Salt: []byte(rand.Text())},
	}
	if j.plan.ExpiresIn > 0 {
		p.ExpiresAt = new(now.Add(j.plan.ExpiresIn))
	}
	return p
}
