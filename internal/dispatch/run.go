package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/execution"
	"countersign/internal/id"
	"countersign/internal/pause"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/proposal"
	"countersign/internal/upstream"
)

const (
	// A server extends the lease of each call that it is making on every beat. Once a lease runs out, the outcome is unknown.
	beat, lease = 3 * time.Second, 15 * time.Second
	claimBatch  = 32
	stopGrace   = 10 * time.Second
	outcomeWait = 10 * time.Minute
)

// Run makes queued calls and checks upstreams until ctx ends. It then gives the calls under way a moment to finish.
func (d *Dispatcher) Run(ctx context.Context) {
	queued, cancel := d.Listener.Subscribe(proposal.Channel, queuedTopic)
	defer cancel()
	ended, beats := make(chan struct{}, 1), time.Tick(beat)
	for ctx.Err() == nil {
		d.claim(ctx, ended)
		select {
		case <-queued:
		case <-ended:
		case <-beats:
			d.extend(ctx)
			d.checkDue(ctx)
			d.dropRemoved(ctx)
		case <-ctx.Done():
		}
	}
	d.stop(ctx)
}

// track marks a call as one that this server is making, until the returned function is called.
func (d *Dispatcher) track(call id.Event) (done func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running[call] = struct{}{}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.running, call)
	}
}

func (d *Dispatcher) tracked() []id.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.running))
}

func (d *Dispatcher) extend(ctx context.Context) {
	if running := d.tracked(); len(running) > 0 {
		d.keep(ctx, "extend calls' leases", func(b *pgx.Batch) { execution.QueueExtend(b, running, lease) })
	}
}

func (d *Dispatcher) claim(ctx context.Context, ended chan<- struct{}) {
	var calls []execution.Execution
	if !d.keep(ctx, "claim calls", func(b *pgx.Batch) { execution.QueueClaimCalls(b, claimBatch, lease, &calls) }) {
		return
	}
	for _, call := range calls {
		done := d.track(call.ID)
		go func() { //nolint:contextcheck // a call outlasts the loop
			d.keepOutcome(d.life, call.ID, d.makeClaimed(d.life, &call).outcome())
			done()
			select {
			case ended <- struct{}{}:
			default:
			}
		}()
	}
}

// keepOutcome waits out a database that is away: nobody else has the result, and the call is never made again.
func (d *Dispatcher) keepOutcome(ctx context.Context, call id.Event, outcome execution.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	for {
		err := d.store(ctx, func(b *pgx.Batch) { execution.QueueEnd(b, call, outcome) })
		if err == nil {
			return
		}
		if !postgres.Unavailable(err) || pause.For(ctx, time.Second) != nil {
			d.Log.ErrorContext(ctx, "store a call's outcome", "error", err)
			return
		}
	}
}

// makeClaimed makes a call unless what it rested on has gone while it was queued.
func (d *Dispatcher) makeClaimed(ctx context.Context, call *execution.Execution) ending {
	var input queuedCall
	var caller change.Caller
	var callable *upstream.Callable
	var connected bool
	read := d.keep(ctx, "read a claimed call", func(b *pgx.Batch) {
		access.QueueConnection(b, call.Org, call.Connection, &caller)
		upstream.QueueCallable(b, call.Org, call.Target, &callable)
		change.QueueValue(b, &connected, `SELECT revoked_at IS NULL FROM connections WHERE id = $1`, call.Connection)
	})
	switch {
	case !read || json.Unmarshal(call.Input, &input) != nil:
		return notMade("Countersign could not read it.")
	case !connected:
		return notMade("Its connection has been revoked.")
	case callable == nil || callable.Upstream.ID != call.Upstream || callable.Tool.Digest() != input.Digest:
		return notMade("The tool has since changed, been hidden or gone.")
	case !slices.Contains(caller.Agent.Upstreams, call.Upstream):
		return notMade("The upstream has been taken from the agent.")
	case call.Proposal.IsZero() && callable.Tool.Class != upstream.Read && caller.Org.AgentWrites != policy.On:
		return notMade("Agent writes has been turned off.")
	}
	return d.send(ctx, callable, input.Args, d.Timeout)
}

func (d *Dispatcher) stop(ctx context.Context) {
	d.extend(ctx)
	cutOff := time.AfterFunc(stopGrace, d.end)
	defer cutOff.Stop()
	for len(d.tracked()) > 0 {
		time.Sleep(pollInterval)
	}
	d.mu.Lock()
	links := slices.Collect(maps.Values(d.links))
	d.mu.Unlock()
	var closing sync.WaitGroup
	for _, l := range links {
		closing.Go(l.retire)
	}
	closing.Wait()
	d.end()
}
