// Package dispatch is the gateway: it keeps connections to upstreams, puts calls of their tools through the gate,
// and makes each call that the gate lets through at most once.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/outbound"
	"countersign/internal/postgres"
	"countersign/internal/secret"
	"countersign/internal/upstream"
)

// Config is what the gateway needs.
type Config struct {
	DB       *postgres.DB
	Reader   *access.Reader
	Gate     *gate.Gate
	Listener *postgres.Listener
	Key      *secret.Key
	Outbound *outbound.Guard
	Commands upstream.Commands
	// Timeout bounds one call. A call that a client waits for gets at most clientWait.
	Timeout time.Duration
	// Stopping ends waits early once it is closed.
	Stopping <-chan struct{}
	BaseURL  string
	Version  string
	Log      *slog.Logger
}

// Dispatcher is one server's side of every upstream.
type Dispatcher struct {
	Config

	// life outlasts requests, so that a call is not cut off because its caller has gone.
	life context.Context //nolint:containedctx // see above
	end  context.CancelFunc

	mu      sync.Mutex
	links   map[id.Upstream]*link
	running map[id.Event]struct{}
}

// New returns a Dispatcher. Approved calls are made, and health is checked, while Run runs.
func New(config Config) *Dispatcher {
	d := &Dispatcher{Config: config, links: map[id.Upstream]*link{}, running: map[id.Event]struct{}{}}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

// store sends statements, as one transaction, that must get through even while the server stops.
func (d *Dispatcher) store(ctx context.Context, queue func(b *pgx.Batch)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	return postgres.Send(ctx, d.DB.Agents, queue)
}

// keep is store for work that has nobody to return an error to.
func (d *Dispatcher) keep(ctx context.Context, what string, queue func(b *pgx.Batch)) (kept bool) {
	err := d.store(ctx, queue)
	if err != nil {
		d.Log.ErrorContext(ctx, what, "error", err)
	}
	return err == nil
}
