// Package claim hands an approved action to the app that asked for it, once, and takes the app's report.
package claim

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

// timeToReport is how long an app can stay silent after its claim before the outcome reads as unknown.
const timeToReport = time.Hour

// The codes of the conflicts that only an action can meet.
const (
	CodeNotApproved fault.Code = "not-approved"
	CodeNotAnAction fault.Code = "not-an-action"
)

// QueueOffer lets an approved action be claimed until its proposal expires.
func QueueOffer(b *pgx.Batch, stamp *change.Stamp, approved *change.Change) {
	execution.QueueInsert(b, stamp, execution.New{Op: change.OpAction, Target: approved.Action, Input: approved.Payload})
	execution.QueueExpireWithProposal(b, stamp.Change)
}

// Desk takes claims and reports.
type Desk struct{ gate *gate.Gate }

// New returns a Desk.
func New(g *gate.Gate) *Desk { return &Desk{gate: g} }

// Claim returns the approved action to one caller only, however many ask at once.
func (d *Desk) Claim(ctx context.Context, credential access.Credential, proposalID id.Proposal) (*execution.Execution, error) {
	return d.step(ctx, credential, proposalID, func(tx *gate.Tx, e *execution.Execution) error {
		if !tx.View.Person.Role.AtLeast(change.Editor) {
			return refusal(tx, policy.BecausePermission)
		}
		execution.QueueClaim(tx.Writes, e.ID, timeToReport)
		return e.CheckClaim()
	})
}

// Report stores how a claimed action ended, and returns that.
func (d *Desk) Report(ctx context.Context, credential access.Credential, proposalID id.Proposal, succeeded bool, detail string) (execution.Outcome, error) {
	outcome := execution.Outcome{State: execution.Failed, Detail: strings.TrimSpace(detail)}
	if succeeded {
		outcome.State = execution.Succeeded
	}
	_, err := d.step(ctx, credential, proposalID, func(tx *gate.Tx, e *execution.Execution) error {
		if err := change.CheckText("detail", detail, change.MaxNote); err != nil {
			return err
		}
		execution.QueueReport(tx.Writes, e.ID, outcome)
		return e.CheckEnd()
	})
	return outcome, err
}

// step commits what take queues, if the caller is the agent of an approved action and take returns no error.
func (d *Desk) step(ctx context.Context, credential access.Credential, proposalID id.Proposal,
	take func(tx *gate.Tx, e *execution.Execution) error,
) (e *execution.Execution, err error) {
	err = d.gate.Transact(ctx, credential, func(ctx context.Context, tx *gate.Tx) error {
		var p *proposal.Proposal
		err := tx.Open(ctx, change.Locks{}, func(b *pgx.Batch) {
			proposal.QueueGet(b, credential.Org, proposalID, &p)
			execution.QueueOfProposal(b, credential.Org, proposalID, &e)
		})
		if err == nil {
			err = check(tx, p)
		}
		if err == nil {
			err = take(tx, e)
		}
		if err != nil {
			return err
		}
		return tx.Commit(ctx)
	})
	return e, err
}

// check passes only a proposal that has an execution: the two are committed together, and the proposal is read first.
func check(tx *gate.Tx, p *proposal.Proposal) error {
	switch view := tx.View; {
	case p == nil, view.IsAgent() && p.Agent != view.Agent.ID:
		return fault.NotFound("proposal")
	case !view.IsAgent():
		return fault.Forbidden(fault.CodePermission, "Only the agent that asked can claim an action or report its outcome. Use its key.")
	case policy.Scopes.Read(view.Connection.Scope) == policy.ScopeRead:
		return refusal(tx, policy.BecauseReadOnly)
	case p.Op != change.OpAction:
		return fault.Conflict(CodeNotAnAction, "Only an action is claimed. Countersign carries out any other change itself.")
	case p.State == proposal.Expired:
		return fault.Conflict(execution.CodeExpired, "This Request expired before anyone approved it. Ask again.")
	case p.State != proposal.Approved:
		return fault.Conflict(CodeNotApproved, "This Request is %s, so there is no approval to claim.", p.State)
	}
	return nil
}

func refusal(tx *gate.Tx, because policy.Because) error {
	return fault.Forbidden(fault.Code(because), "%s", because.Sentence(tx.View.Org.Name))
}
