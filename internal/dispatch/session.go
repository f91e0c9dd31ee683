package dispatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/upstream"
)

const (
	connectTimeout = 30 * time.Second
	closeGrace     = 2 * time.Second
)

// session is one attempt to connect. Its other fields are set once ready is closed.
type session struct {
	ready chan struct{}
	kill  context.CancelFunc
	*sdk.ClientSession
	err error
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

var errPanic = errors.New("the MCP client failed on what the upstream sent")

// recovering survives a panic over a malformed answer.
func recovering[T any](do func() (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	return do()
}

// bounded is recovering that ends with ctx, even if do is stuck on a process that does not read.
func bounded[T any](ctx context.Context, do func() (T, error)) (none T, _ error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := recovering(do)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
