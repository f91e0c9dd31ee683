package gate

import (
	"context"
	"strings"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

// Reject ends a proposal with a note for its agent. An agent's attempt is refused as an error.
func (g *Gate) Reject(ctx context.Context, credential access.Credential, proposalID id.Proposal, note string) error {
	d, answer, err := g.startDeciding(ctx, credential, change.OpReject, proposalID)
	if err != nil {
		return err
	}
	if d == nil {
		return answer.Err()
	}
	if err := change.CheckText("note", note, change.MaxNote); err != nil {
		return err
	}
	return g.transactGrouped(ctx, credential, &d.change, func(ctx context.Context, tx *Tx) error {
		j, err := d.open(ctx, tx, nil)
		if err != nil {
			return err
		}
		proposal.QueueSettle(tx.Writes, proposalID, proposal.Outcome{
			State: proposal.Rejected, Note: strings.TrimSpace(note), Digest: d.proposal.DigestOn(j.plan.Base), DecidedBy: tx.View.Person.ID,
		}, d.reach(j), change.Encode(j.preview()))
		tx.Record(j.event(&tx.View.Caller, proposal.ActionRejected, proposalID))
		return tx.Commit(ctx)
	})
}
