package gate

import (
	"context"
	"net/http"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

const autopilotIgnored = " X-Agent-Posting: autopilot counted as no choice: a key ignores it, and an OAuth connection's person must allow it in Change access."

// Options say how a change is asked for.
type Options struct {
	// IdempotencyKey makes a repeat of the same request get the first answer.
	IdempotencyKey string
	// Rehearse gives the preview and the decision, and keeps nothing.
	Rehearse bool
}

// Apply decides a change and applies it, proposes it or refuses it. All three are answers, not errors,
// and are committed by the time it returns.
func (g *Gate) Apply(ctx context.Context, credential access.Credential, c change.Change, options Options) (change.Answer, error) {
	s := submission{gate: g, credential: credential, change: &c, rehearse: options.Rehearse}
	if err := s.prepare(options.IdempotencyKey); err != nil {
		return change.Answer{}, g.reader.UnlessStranger(ctx, credential, err)
	}
	if err := g.transactGrouped(ctx, credential, &c, s.attempt); err != nil {
		return change.Answer{}, err
	}
	return s.answer, nil
}

// Do is Apply for a page or a command, to which a refusal is an error like any other.
func (g *Gate) Do(ctx context.Context, credential access.Credential, c change.Change) (change.Answer, error) {
	answer, err := g.Apply(ctx, credential, c, Options{})
	if err != nil {
		return answer, err
	}
	return answer, answer.Err()
}

// submission is one call of Apply.
type submission struct {
	gate        *Gate
	credential  access.Credential
	change      *change.Change
	rehearse    bool
	job         change.Job
	fingerprint []byte // nil for a person
	idempotency *idempotency

	twins    []proposal.Twin
	replaced *proposal.Proposal
	answer   change.Answer
}

func (s *submission) prepare(idempotencyKey string) (err error) {
	if s.job, err = s.gate.prepare(s.credential.Org, s.change); err != nil {
		return err
	}
	if s.credential.ClaimsAgent() {
		s.fingerprint = fingerprint(s.credential.Org, *s.change)
	}
	if idempotencyKey != "" && !s.rehearse {
		s.idempotency, err = newIdempotency(idempotencyKey, s.change)
	}
	return err
}

func (s *submission) locks() change.Locks {
	if s.rehearse {
		return change.Locks{}
	}
	locks := s.job.Locks()
	if len(locks.Names) == 0 && s.fingerprint != nil {
		// Nothing else would keep two identical changes from both becoming proposals.
		locks.Names = []string{"\x00change" + string(s.fingerprint)}
	}
	if !s.change.Replaces.IsZero() {
		locks.Names = append(locks.Names, proposal.Lock(s.change.Replaces))
	}
	if s.idempotency != nil {
		locks.Names = append(locks.Names, s.idempotency.lock())
	}
	return locks
}

func (s *submission) read(b *pgx.Batch) {
	s.job.Read(b)
	if s.fingerprint != nil {
		proposal.QueueTwins(b, s.credential.Org, s.fingerprint, &s.twins)
	}
	if !s.change.Replaces.IsZero() {
		proposal.QueueGet(b, s.credential.Org, s.change.Replaces, &s.replaced)
	}
	if s.idempotency != nil {
		s.idempotency.read(b, s.credential.Org)
	}
}

func (s *submission) attempt(ctx context.Context, tx *Tx) error {
	if err := tx.Open(ctx, s.locks(), s.read); err != nil {
		return err
	}
	if replayed, err := s.idempotency.replay(tx.View, &s.answer); replayed || err != nil {
		return err
	}
	j, err := judge(tx.View, s.change, s.job)
	if err != nil {
		return err
	}
	if err := j.objection(); err != nil {
		return s.object(ctx, tx, j, err)
	}
	pending := s.twin(tx.View, proposal.Pending)
	if err := s.checkReplaced(tx.View, pending); err != nil && !j.decision.Barred() {
		return err
	}
	s.weighEarlier(j)
	s.explain(j)
	if s.rehearse {
		s.rehearsed(j)
		return nil
	}

	tx.counters = counters{agent: tx.View.Agent.ID}
	if j.decision.Direct() {
		tx.counters.budget, tx.counters.withdraws = tx.View.Connection.BudgetID, pending != nil || s.replaced != nil
	}
	if s.replaced != nil && s.answer.Status != policy.Refused {
		withdraw(tx, s.replaced, "Replaced by a later change.")
	}
	switch s.answer.Status {
	case policy.Applied:
		s.apply(tx, j, pending)
	case policy.Proposed:
		s.propose(tx, j, pending)
	default:
		j.refuse(tx, id.Proposal{})
	}
	s.idempotency.keep(tx, &s.answer)
	return tx.Commit(ctx)
}

// object answers with an error, which leaves nothing behind unless the target wants it on the trail.
func (s *submission) object(ctx context.Context, tx *Tx, j *judgement, objection error) error {
	if e, ok := fault.As(objection); !ok || e.Status != http.StatusForbidden || j.plan.RefusedAction == "" || s.rehearse {
		return objection
	}
	event := j.event(&tx.View.Caller, j.plan.RefusedAction, id.Proposal{})
	event.Detail = audit.Refusal(objection)
	tx.Record(event)
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	return objection
}

func (s *submission) explain(j *judgement) {
	s.answer = j.answer()
	if s.answer.Because == policy.BecauseAlreadyRejected {
		s.answer.Note = s.twin(j.view, proposal.Rejected).Note
	}
	if s.answer.PostingMode != "" && s.credential.AskedAutopilot() && j.view.Choice != policy.ChoseAutopilot {
		s.answer.Message += autopilotIgnored
	}
}

func (s *submission) rehearsed(j *judgement) {
	s.answer.Would, s.answer.Status, s.answer.SHA = s.answer.Status, change.Rehearsed, ""
	s.answer.Message = "This was a rehearsal, and nothing was kept. It would be " + string(s.answer.Would) + ": " + s.answer.Message
	if j.plan.Invalid == nil && j.view.MayReadAll(j.plan.Touches) && j.plan.Preview != nil && !j.decision.Barred() {
		s.answer.Preview = new(j.plan.Preview())
	}
}

func (s *submission) apply(tx *Tx, j *judgement, pending *proposal.Twin) {
	if pending != nil {
		// Left in Review, it could be applied a second time.
		withdraw(tx, &proposal.Proposal{ID: pending.ID, Op: s.change.Op, Target: j.plan.Target, Reach: j.reach()},
			"The same change has since been applied.")
	}
	j.write(tx, j.stamp(tx, &s.answer))
	if j.decision.Direct() {
		agent.QueueDirectWrite(tx.Writes, &tx.View.Caller)
	}
}
