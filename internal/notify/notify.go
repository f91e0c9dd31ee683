// Package notify tells people and apps of proposals. It follows committed rows, behind the write path,
// and delivers each message at least once.
package notify

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"countersign/internal/access"
	"countersign/internal/background"
	"countersign/internal/channel"
	"countersign/internal/gate"
	"countersign/internal/mail"
	"countersign/internal/outbound"
	"countersign/internal/pause"
	"countersign/internal/postgres"
	"countersign/internal/secret"
)

const followInterval = 500 * time.Millisecond

// Config is what a Notifier needs.
type Config struct {
	Reader     *access.Reader
	Gate       *gate.Gate
	Background *background.Runner
	Key        *secret.Key
	Outbound   *outbound.Guard
	Mail       *mail.Sender // nil if the operator has set none up
	// RemindAfter is the age at which a Request earns a reminder, and the time between reminders. Zero is never.
	RemindAfter time.Duration
	BaseURL     string
	Log         *slog.Logger
}

// Notifier keeps channels and delivers to them.
type Notifier struct {
	config Config
	client *http.Client
}

// New registers the background work. Deliveries start with Follow.
func New(config Config) *Notifier {
	n := &Notifier{config: config, client: config.Outbound.Client()}
	river.AddWorker(config.Background.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[turnJob]) error {
		return n.takeTurn(ctx, job.Args.Turn)
	}))
	if config.RemindAfter > 0 {
		config.Background.Every("remind", min(max(config.RemindAfter, time.Second), time.Minute), func(ctx context.Context) error {
			return n.exec(ctx, func(b *pgx.Batch) { channel.QueueRemind(b, n.SendsMail(), config.RemindAfter) })
		})
	}
	return n
}

// SendsMail reports whether the operator has set up mail.
func (n *Notifier) SendsMail() bool { return n.config.Mail != nil }

// Follow makes deliveries from what has been committed, and starts those that are due, until ctx ends.
// Every server follows, so nothing waits for River to elect a leader after a crash.
func (n *Notifier) Follow(ctx context.Context) {
	for failing := false; ; {
		var taken int
		err := n.exec(ctx, func(b *pgx.Batch) { channel.QueueSpread(b, n.SendsMail(), &taken) })
		if err == nil {
			err = n.startTurns(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			n.config.Log.WarnContext(ctx, "notifications are held up", "error", err)
		}
		if failing = err != nil; !failing && taken == channel.NewsBatch {
			continue
		}
		if pause.For(ctx, followInterval) != nil {
			return
		}
	}
}

// turnJob runs once. What it leaves undone falls due again in the deliveries' own rows, which the log shows.
type turnJob struct{ channel.Turn }

func (turnJob) Kind() string { return "deliver" }

func (j turnJob) InsertOpts() river.InsertOpts {
	if j.ByMail {
		return river.InsertOpts{Queue: background.MailQueue, MaxAttempts: 1}
	}
	return river.InsertOpts{Queue: background.WebhookQueue, MaxAttempts: 1}
}

func (n *Notifier) startTurns(ctx context.Context) error {
	return pgx.BeginFunc(ctx, n.config.Background.Pool(), func(tx pgx.Tx) error {
		var turns []channel.Turn
		if err := postgres.Send(ctx, tx, func(b *pgx.Batch) { channel.QueueTurns(b, &turns) }); err != nil {
			return err
		}
		for _, turn := range turns {
			if err := n.config.Background.InsertTx(ctx, tx, turnJob{turn}, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// exec sends statements as one transaction, on the connections for background work.
func (n *Notifier) exec(ctx context.Context, queue func(b *pgx.Batch)) error {
	return postgres.Send(ctx, n.config.Background.Pool(), queue)
}
