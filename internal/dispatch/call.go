package dispatch

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

const (
	// clientWait keeps an answer within the minute that clients wait.
	clientWait = 50 * time.Second
	// A direct call's end is not announced, to keep NOTIFY out of the common path.
	pollInterval = 100 * time.Millisecond
)

// Called is what became of an agent's call.
type Called struct {
	Answer change.Answer
	// Execution is set if the call was applied.
	Execution *execution.Execution
	// Result is what the tool has just answered, if it did. Execution then leaves it out.
	Result *sdk.CallToolResult
	// Repeat means that the call was taken for a retry, so Execution is the earlier call's.
	Repeat bool
}

// Call puts a call through the gate and, if the gate's commit authorises it, makes it.
func (d *Dispatcher) Call(ctx context.Context, credential access.Credential, tool string, args jsontext.Value) (called Called, err error) {
	deadline := time.Now().Add(clientWait)
	var j *job
	inline := d.Gate.With(change.OpCall, func(org id.Org, c *change.Change) (_ change.Job, err error) {
		if j, err = newJob(org, c); err == nil {
			j.inline = true
		}
		return j, err
	})
	called.Answer, err = inline.Apply(ctx, credential, change.Change{Op: change.OpCall, Action: tool, Payload: args}, gate.Options{})
	switch {
	case err != nil || called.Answer.Status != policy.Applied:
	case j.repeats != nil:
		called.Repeat = true
		called.Execution, err = d.Await(ctx, credential, j.repeats, time.Until(deadline))
		if err == nil && !called.Execution.Open() {
			err = d.store(ctx, func(b *pgx.Batch) { execution.QueueHeard(b, j.repeats.ID, true) })
		}
	default:
		ended := d.callNow(ctx, j, called.Answer.ChangeID, min(d.Timeout, time.Until(deadline)))
		called.Execution = &execution.Execution{ID: called.Answer.ChangeID, Outcome: execution.Outcome{State: ended.state, Detail: ended.detail}}
		called.Result = ended.result
	}
	return called, err
}

func (d *Dispatcher) callNow(request context.Context, j *job, applied id.Event, timeout time.Duration) ending {
	if j.onlyReads() {
		// A read has no execution to keep, and ends with its caller.
		ended := d.send(request, j.callable, j.args, timeout)
		if ended.state == execution.Unknown {
			ended.state = execution.Failed
		}
		return ended
	}
	defer d.track(applied)()
	ended := d.send(d.life, j.callable, j.args, timeout) //nolint:contextcheck // the call outlasts its request
	d.keep(request, "store a call's outcome", func(b *pgx.Batch) {
		if execution.QueueEnd(b, applied, ended.outcome()); request.Err() != nil {
			execution.QueueHeard(b, applied, false)
		}
	})
	return ended
}

// Execution reads what became of an applied call or action.
func (d *Dispatcher) Execution(ctx context.Context, credential access.Credential, applied id.Event) (e *execution.Execution, err error) {
	view, err := d.Reader.Read(ctx, credential, func(b *pgx.Batch) { execution.QueueGet(b, credential.Org, applied, &e) })
	if err != nil {
		return nil, err
	}
	if e = e.For(&view.Caller); e == nil {
		return nil, fault.NotFound("execution")
	}
	return e, nil
}

// Await returns an execution as soon as it has ended, or as it stands once the time is up. It holds no database connection meanwhile.
func (d *Dispatcher) Await(ctx context.Context, credential access.Credential, e *execution.Execution, wait time.Duration) (*execution.Execution, error) {
	if !e.Open() || wait <= 0 {
		return e, nil
	}
	var wake <-chan struct{}
	var poll <-chan time.Time
	if e.Proposal.IsZero() {
		poll = time.Tick(pollInterval)
	} else {
		var cancel func()
		wake, cancel = d.Listener.Subscribe(proposal.Channel, e.Proposal.String())
		defer cancel()
	}
	timeUp := time.After(wait)
	for last := false; ; {
		now, err := d.Execution(ctx, credential, e.ID)
		if err != nil || last || !now.Open() {
			return now, err
		}
		select {
		case <-wake:
		case <-poll:
		case <-timeUp:
			last = true
		case <-d.Stopping:
			last = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
