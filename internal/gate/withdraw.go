package gate

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

// Withdraw takes back one of the calling agent's pending proposals. Doing so twice is no error.
func (g *Gate) Withdraw(ctx context.Context, credential access.Credential, proposalID id.Proposal) error {
	return g.Transact(ctx, credential, func(ctx context.Context, tx *Tx) error {
		var p *proposal.Proposal
		err := tx.Open(ctx, change.Locks{Names: []string{proposal.Lock(proposalID)}}, func(b *pgx.Batch) {
			proposal.QueueGet(b, credential.Org, proposalID, &p)
		})
		switch {
		case err != nil:
			return err
		case p == nil, tx.View.IsAgent() && p.Agent != tx.View.Agent.ID:
			return errNoProposal
		case !tx.View.IsAgent():
			return fault.Forbidden(fault.CodePermission, "Only the agent that asked can withdraw a proposal. A person rejects it instead.")
		case tx.View.Connection.Scope == policy.ScopeRead:
			return fault.Forbidden(fault.Code(policy.BecauseReadOnly), "%s", policy.BecauseReadOnly.Sentence(tx.View.Org.Name))
		case p.State == proposal.Withdrawn:
			return nil
		case p.State != proposal.Pending:
			return alreadyDecided(p)
		}
		withdraw(tx, p, "Withdrawn by the agent.")
		return tx.Commit(ctx)
	})
}

func withdraw(tx *Tx, p *proposal.Proposal, why string) {
	proposal.QueueSettle(tx.Writes, p.ID, proposal.Outcome{State: proposal.Withdrawn, Note: why}, proposal.Reach{}, nil)
	event := audit.By(&tx.View.Caller, proposal.ActionWithdrawn)
	event.Op, event.Target, event.Proposal, event.Records, event.RestrictedTo = p.Op, p.Target, p.ID, p.Records, p.RestrictedTo
	for _, path := range p.Paths {
		event.Touched = append(event.Touched, audit.Touched{Subject: change.Subject{Place: change.Place{Path: path}}})
	}
	tx.Record(event)
}
