package dispatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/id"
	"countersign/internal/upstream"
)

const (
	connectTimeout = 30 * time.Second
	closeGrace     = 2 * time.Second
	// maxCalls and maxAnswer bound what one upstream can take of a server.
	maxCalls  = 32
	maxAnswer = 4 << 20
)

// link is this server's connection to one upstream, at one revision of its secret.
type link struct {
	d        *Dispatcher
	upstream upstream.Upstream
	secret   *upstream.Secret
	client   *http.Client // guarded, and without the credential
	calls    chan struct{}
	// checkWanted is set while a check is about to begin.
	checkWanted atomic.Bool
	checking    chan struct{}

	token    atomic.Pointer[upstream.Token]
	renewing chan struct{}

	mu      sync.Mutex
	current *session
	retired bool
}

// session is one attempt to connect. Its other fields are set once ready is closed.
type session struct {
	ready chan struct{}
	kill  context.CancelFunc
	*sdk.ClientSession
	err error
}

func (d *Dispatcher) link(u *upstream.Upstream) (*link, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.links[u.ID]
	if old != nil && old.upstream.Revision >= u.Revision {
		return old, nil
	}
	opened, err := u.Open(d.Key)
	if err != nil {
		return nil, problem("Its credential was encrypted with another key. Every server needs the same secret key.")
	}
	if old != nil {
		go old.retire()
	}
	l := &link{
		d: d, upstream: *u, secret: opened, client: d.Outbound.Client(),
		calls: make(chan struct{}, maxCalls), checking: make(chan struct{}, 1), renewing: make(chan struct{}, 1),
	}
	l.token.Store(&opened.Token)
	d.links[u.ID] = l
	return l, nil
}

// dropRemoved ends the links, and so the processes, of upstreams that any server has removed.
func (d *Dispatcher) dropRemoved(ctx context.Context) {
	d.mu.Lock()
	links := maps.Clone(d.links)
	d.mu.Unlock()
	var remaining []id.Upstream
	if len(links) == 0 ||
		!d.keep(ctx, "list upstreams", func(b *pgx.Batch) { upstream.QueueRemaining(b, slices.Collect(maps.Keys(links)), &remaining) }) {
		return
	}
	for _, kept := range remaining {
		delete(links, kept)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for removed, l := range links {
		delete(d.links, removed)
		go l.retire()
	}
}

// take waits for a place in a channel that is used as a semaphore.
func take(ctx context.Context, places chan struct{}) (release func(), err error) {
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// session connects if need be. Callers share one attempt.
func (l *link) session(ctx context.Context) (*session, error) {
	l.mu.Lock()
	if l.current == nil && !l.retired {
		life, kill := context.WithCancel(l.d.life)
		l.current = &session{ready: make(chan struct{}), kill: kill}
		go l.hold(life, l.current) //nolint:contextcheck // the session outlasts its first caller
	}
	s := l.current
	l.mu.Unlock()
	if s == nil {
		return nil, problem("Its settings have just changed. Try again.")
	}
	select {
	case <-s.ready:
		return s, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hold connects, and forgets the session once it has ended.
func (l *link) hold(life context.Context, s *session) {
	defer s.kill()
	ctx, cancel := context.WithTimeout(life, connectTimeout)
	defer cancel()
	ctx, seen := watched(ctx)
	client := sdk.NewClient(&sdk.Implementation{Name: "countersign", Title: "Countersign", Version: l.d.Version}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true},                           // it would send a call again
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { l.checkSoon() }, //nolint:contextcheck // the check outlasts the notice
	})
	transport, err := l.transport(life)
	if err == nil {
		s.ClientSession, err = bounded(ctx, func() (*sdk.ClientSession, error) { return client.Connect(ctx, transport, nil) })
	}
	if err != nil {
		s.err = l.explain(err, seen)
		l.forget(s)
		close(s.ready)
		return
	}
	close(s.ready)
	_ = s.Wait() // whoever was using it gets the error
	l.forget(s)
}

func (l *link) transport(life context.Context) (sdk.Transport, error) {
	u := &l.upstream
	if u.Auth != upstream.ByCommand {
		client := &http.Client{Transport: l, CheckRedirect: l.client.CheckRedirect}
		return &sdk.StreamableClientTransport{Endpoint: l.secret.URL, HTTPClient: client, DisableStandaloneSSE: true}, nil
	}
	if !slices.Contains(l.d.Commands.For(u.Org), u.Address) {
		return nil, problem("The operator's configuration no longer offers its command to this org.")
	}
	command := l.d.Commands[u.Address]
	process := exec.CommandContext(life, command.Command, command.Args...) //nolint:gosec // the operator's own configuration
	process.Env, process.Dir = command.Environment(), command.Dir
	return &sdk.CommandTransport{Command: process, TerminateDuration: closeGrace / 2, MaxLineLength: maxAnswer}, nil
}

func (l *link) forget(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == s {
		l.current = nil
	}
}

// drop ends a session, by force if it does not end by itself.
func (l *link) drop(s *session) {
	l.forget(s)
	defer s.kill()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	_, _ = bounded(ctx, func() (done struct{}, err error) { // nothing is left to do about a failure
		if <-s.ready; s.err == nil {
			err = s.Close()
		}
		return done, err
	})
}

// retire ends the link for good, once its calls have ended.
func (l *link) retire() {
	for len(l.calls) > 0 {
		time.Sleep(pollInterval)
	}
	l.mu.Lock()
	s := l.current
	l.retired = true
	l.mu.Unlock()
	if s != nil {
		l.drop(s)
	}
	l.client.CloseIdleConnections()
}

var errPanic = errors.New("the MCP client failed on what the upstream sent")

// bounded ends with ctx even if do is stuck on a process that does not read, and survives a panic over a malformed answer.
func bounded[T any](ctx context.Context, do func() (T, error)) (none T, _ error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- result{err: fmt.Errorf("%w: %v", errPanic, cause)}
			}
		}()
		value, err := do()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
