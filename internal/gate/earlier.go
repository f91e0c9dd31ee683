package gate

import (
	"crypto/sha256"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

// fingerprint is equal for two changes that would do the same, however they spell their paths or explain themselves.
func fingerprint(org id.Org, c change.Change) []byte {
	c.Path, c.To = change.Fold(c.Path), change.Fold(c.To)
	if c.Op == change.OpAction {
		c.Action = change.Fold(c.Action)
	}
	c.Note, c.Origin, c.Replaces = "", "", id.Proposal{}
	hash := sha256.New()
	hash.Write(org[:])
	hash.Write(change.Encode(&c))
	return hash.Sum(nil)
}

// twin finds the agent's own proposal of this very change, if there is one in that state that still counts.
func (s *submission) twin(view *access.View, state proposal.State) *proposal.Twin {
	for i, twin := range s.twins {
		if twin.Agent == view.Agent.ID && twin.State == state && twin.Counts(view.Now) {
			return &s.twins[i]
		}
	}
	return nil
}

// checkReplaced leaves s.replaced set only if there is a proposal to withdraw.
func (s *submission) checkReplaced(view *access.View, pending *proposal.Twin) error {
	replaced := s.replaced
	switch {
	case s.change.Replaces.IsZero():
		return nil
	case replaced == nil || replaced.Agent != view.Agent.ID:
		return fault.NotFound("proposal of this agent to replace").On("replaces")
	case pending != nil && (replaced.ID == pending.ID || replaced.State == proposal.Withdrawn):
		s.replaced = nil // this is a repeat of a change that has its place already
	case replaced.State != proposal.Pending:
		return alreadyDecided(replaced).On("replaces")
	}
	return nil
}

// weighEarlier decides an agent's change again in the light of its twins, the proposal that it replaces, and its draft's approvals.
func (s *submission) weighEarlier(j *judgement) {
	if !j.view.IsAgent() {
		return
	}
	pending, rejected := s.twin(j.view, proposal.Pending), s.twin(j.view, proposal.Rejected)
	j.amend(func(f *policy.Facts) {
		f.NotRejected = rejected == nil
		f.QueueHasRoom = f.QueueHasRoom || pending != nil || s.replaced != nil
	})
	j.approve(j.plan.Approvals)
}
