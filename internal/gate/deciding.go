package gate

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

// deciding is a person's decision on one proposal.
type deciding struct {
	*inspection
	reviewer *change.Caller
	current  *proposal.Proposal // as read under the locks
}

var errMayNotDecide = fault.Forbidden(fault.CodePermission,
	"Deciding this Request takes the right to make its change yourself. An owner or admin can decide it, or change your role in Settings.")

// startDeciding reads the proposal to learn what to lock. It returns nil, with the answer or error, for an agent.
func (g *Gate) startDeciding(ctx context.Context, credential access.Credential, op change.Op, proposalID id.Proposal) (*deciding, change.Answer, error) {
	var p *proposal.Proposal
	view, err := g.reader.Read(ctx, credential, func(b *pgx.Batch) { proposal.QueueGet(b, credential.Org, proposalID, &p) })
	switch {
	case err != nil:
		return nil, change.Answer{}, err
	case p == nil:
		return nil, change.Answer{}, errNoProposal
	case view.IsAgent():
		answer, err := g.RefuseAgent(ctx, credential, op, "proposal "+proposalID.String())
		return nil, answer, err
	}
	return &deciding{inspection: g.inspect(credential.Org, p), reviewer: &view.Caller}, change.Answer{}, nil
}

// open locks the proposal and its target, and judges it. also, if not nil, is locked and read with it.
func (d *deciding) open(ctx context.Context, tx *Tx, also change.Job) (*judgement, error) {
	locks := change.Locks{Names: []string{proposal.Lock(d.proposal.ID)}}
	for _, job := range []change.Job{d.job, also} {
		if job != nil {
			more := job.Locks()
			locks = change.Locks{Org: locks.Org || more.Org, Names: append(locks.Names, more.Names...)}
		}
	}
	err := tx.Open(ctx, locks, func(b *pgx.Batch) {
		proposal.QueueGet(b, d.reviewer.Org.ID, d.proposal.ID, &d.current)
		d.read(b, d.reviewer)
		if also != nil {
			also.Read(b)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case !d.visible:
		return nil, errNoProposal
	case !tx.View.Person.Role.AtLeast(change.Editor):
		return nil, errMayNotDecide
	case d.current.State != proposal.Pending:
		return nil, alreadyDecided(d.current)
	case !slices.Equal(d.current.Stored, d.proposal.Stored):
		return nil, fault.Conflict(CodeStaleDigest, "Another reviewer has just edited this Request. Read it again.")
	}
	tx.counters = counters{agent: d.proposal.Agent}
	j, err := d.judge(tx.View, &d.change, d.job)
	if err != nil {
		return nil, err
	}
	if !j.plan.MayApprove(tx.View.Person) {
		return nil, errMayNotDecide
	}
	return j, nil
}

// reach is what the change touches now, and is no less restricted than it was when proposed.
func (d *deciding) reach(j *judgement) proposal.Reach {
	reach := j.reach()
	reach.RestrictedTo = restrictedToBoth(d.current.RestrictedTo, reach.RestrictedTo, d.reviewer.Person)
	return reach
}

func alreadyDecided(p *proposal.Proposal) *fault.Error {
	return fault.Conflict(CodeAlreadyDecided, "This Request is already %s.", p.State)
}
