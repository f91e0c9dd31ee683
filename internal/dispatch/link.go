package dispatch

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/id"
	"countersign/internal/upstream"
)

// maxCalls and maxAnswer bound what one upstream can take of a server.
const (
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
