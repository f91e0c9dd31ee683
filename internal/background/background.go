// Package background runs queued jobs and periodic work on River, with
// connections of its own so that it never holds up a request.
package background

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"countersign/internal/postgres"
)

// Deliveries have queues of their own, so that a server which does not answer holds up no other work.
const (
	MailQueue    = "mail"
	WebhookQueue = "webhooks"
)

const (
	connections   = 4
	maxJobs       = 16
	maxMailJobs   = 4 // SMTP servers allow a client few connections
	maxHookJobs   = 256
	periodicQueue = "periodic"
	jobTimeout    = 5 * time.Minute
	// On Stop, running jobs get this long to finish, and as long again once cancelled.
	stopGrace = 2 * time.Second
)

// Runner works through jobs. Register all work before Start.
type Runner struct {
	// Workers takes each kind of job, through river.AddWorker.
	Workers *river.Workers

	pool     *pgxpool.Pool
	client   *river.Client[pgx.Tx]
	periodic periodicWorker
}

// New opens a pool of its own on the database. Jobs can be inserted at once. Call Stop when done.
func New(ctx context.Context, db *postgres.DB, logger *slog.Logger) (*Runner, error) {
	pool, err := db.OpenPool(ctx, connections)
	if err != nil {
		return nil, err
	}
	r := &Runner{Workers: river.NewWorkers(), pool: pool, periodic: periodicWorker{work: map[string]func(context.Context) error{}, logger: logger}}
	river.AddWorker(r.Workers, &r.periodic)
	r.client, err = river.NewClient(riverpgxv5.New(pool), &river.Config{
		Workers: r.Workers,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: maxJobs}, periodicQueue: {MaxWorkers: maxJobs},
			MailQueue: {MaxWorkers: maxMailJobs}, WebhookQueue: {MaxWorkers: maxHookJobs},
		},
		JobTimeout:                  jobTimeout,
		RescueStuckJobsAfter:        2 * jobTimeout,
		CompletedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(warningsOnly{logger.Handler()}),
	})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("set up background work: %w", err)
	}
	return r, nil
}

// Start works until Stop, whatever becomes of ctx.
func (r *Runner) Start(ctx context.Context) error {
	if err := r.client.Start(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("start background work: %w", err)
	}
	return nil
}

// Stop ends the work within seconds. Jobs that it interrupts are retried later.
func (r *Runner) Stop(ctx context.Context) (err error) {
	for _, stop := range []func(context.Context) error{r.client.Stop, r.client.StopAndCancel} {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		err = stop(grace)
		cancel()
		if err == nil {
			r.pool.Close()
			return nil
		}
	}
	return fmt.Errorf("stop background work: %w", err)
}

// Pool is for the short statements of background work. It closes with Stop.
func (r *Runner) Pool() *pgxpool.Pool { return r.pool }

// Insert queues a job. opts may be nil.
func (r *Runner) Insert(ctx context.Context, job river.JobArgs, opts *river.InsertOpts) error {
	_, err := r.client.Insert(ctx, job, opts)
	return err
}

// InsertTx queues a job if and when tx, from any pool, commits.
func (r *Runner) InsertTx(ctx context.Context, tx pgx.Tx, job river.JobArgs, opts *river.InsertOpts) error {
	_, err := r.client.InsertTx(ctx, tx, job, opts)
	return err
}

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
