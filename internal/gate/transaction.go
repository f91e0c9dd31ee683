package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/record"
)

const (
	begin       = "BEGIN ISOLATION LEVEL READ COMMITTED"
	maxAttempts = 20
	// A caller that hangs up does not interrupt a transaction; this does.
	transactionTimeout = 30 * time.Second
)

// loggedActions go to the log at warn as well as on the trail.
var loggedActions = []change.Action{
	"org_agent_writes_changed", "org_agent_writes_refused", "connection_mint_refused", "oauth_consent_refused",
}

// Tx is one transaction in two round trips: Open locks and reads, Commit writes.
type Tx struct {
	// View is the caller as they stand under the locks. Open sets it.
	View *access.View
	// Writes is what Commit sends.
	Writes *pgx.Batch

	gate       *Gate
	carrier    carrier
	credential access.Credential
	counters   counters
	clock      time.Time
	logged     []audit.Event
	outcomes   []policy.Outcome
}

// carrier takes a Tx's two round trips to the database.
type carrier interface {
	// open takes the locks, and then sends the reads and completes the view.
	open(ctx context.Context, tx *Tx, locks change.Locks, read func(b *pgx.Batch)) error
	commit(ctx context.Context, tx *Tx) error
}

// Transact runs attempt, and runs it again while it loses races or returns change.ErrAgain.
// Whatever attempt does not commit is rolled back. Outside the gate it is for minting and consent,
// which are not changes but must be ordered with "off" and revocation.
func (g *Gate) Transact(ctx context.Context, credential access.Credential, attempt func(ctx context.Context, tx *Tx) error) error {
	lease, err := g.reader.Lease(ctx, credential)
	if err != nil {
		return err
	}
	defer lease.Release()
	conn := lease.Conn
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
	defer cancel()
	for range maxAttempts {
		err = attempt(ctx, &Tx{gate: g, carrier: alone{conn}, credential: credential})
		if rollbackErr := rollBack(ctx, conn); rollbackErr != nil {
			return errors.Join(err, rollbackErr)
		}
		if !worthRepeating(err) {
			return err
		}
	}
	return fault.New(http.StatusServiceUnavailable, fault.CodeUnavailable, "Too many others are changing the same thing. Nothing was changed; try again.")
}

// uncommitted reports whether the connection works and is still in its transaction.
func uncommitted(conn *pgxpool.Conn) bool {
	return !conn.Conn().IsClosed() && conn.Conn().PgConn().TxStatus() != 'I'
}

func rollBack(ctx context.Context, conn *pgxpool.Conn) (err error) {
	if uncommitted(conn) {
		_, err = conn.Exec(ctx, "ROLLBACK")
	}
	return err
}

func worthRepeating(err error) bool {
	const lostRace, deadlock = "40001", "40P01"
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code == lostRace || pgErr.Code == deadlock || pgErr.ConstraintName == record.LivePathIndex
	}
	return errors.Is(err, change.ErrAgain)
}

// Open begins the transaction, takes the locks, and only then reads the caller and whatever read queues.
// READ COMMITTED gives those later statements a snapshot from after the wait.
func (tx *Tx) Open(ctx context.Context, locks change.Locks, read func(b *pgx.Batch)) error {
	tx.View = new(access.View)
	err := tx.carrier.open(ctx, tx, locks, func(b *pgx.Batch) {
		tx.credential.Queue(b, tx.View)
		read(b)
	})
	if err != nil {
		return err
	}
	tx.clock = tx.View.Now
	tx.Writes = new(pgx.Batch)
	if !tx.View.IsAgent() {
		// The triggers let only a transaction with this mark approve, loosen or post unapproved.
		tx.Writes.Queue(`SELECT set_config('countersign.person', $1, true)`, tx.View.Person.ID.String())
	}
	return nil
}

// tick returns a time on the database's clock that is later than any it returned before.
func (tx *Tx) tick() time.Time {
	tx.clock = tx.clock.Add(time.Microsecond)
	return tx.clock
}

// Record puts an event on the trail, giving it an id unless it has one.
func (tx *Tx) Record(event audit.Event) {
	event.At = tx.tick()
	if event.ID.IsZero() {
		event.ID = id.At[id.Event](event.At)
	}
	audit.Queue(tx.Writes, tx.View.Org.ID, &event)
	if event.Outcome != "" {
		tx.outcomes = append(tx.outcomes, event.Outcome)
	}
	if slices.Contains(loggedActions, event.Action) {
		tx.logged = append(tx.logged, event)
	}
}

// Commit sends the writes and commits them.
func (tx *Tx) Commit(ctx context.Context) error {
	tx.View.QueueUse(tx.Writes)
	postgres.Fuse(tx.Writes)
	if err := tx.carrier.commit(ctx, tx); err != nil {
		return fmt.Errorf("write and commit: %w", err)
	}
	tx.gate.counts.add(tx.outcomes)
	for _, e := range tx.logged {
		tx.gate.log.WarnContext(ctx, string(e.Action),
			"org", tx.View.Org.ID, "account", e.Account, "agent", e.Agent, "because", e.Because, "detail", e.Detail)
	}
	return nil
}

// alone carries a Tx on a connection of its own.
type alone struct{ conn *pgxpool.Conn }

func (a alone) open(ctx context.Context, tx *Tx, locks change.Locks, read func(b *pgx.Batch)) error {
	var b pgx.Batch
	b.Queue(begin)
	queueLocks(&b, tx.credential, locks)
	read(&b)
	if err := a.conn.SendBatch(ctx, &b).Close(); err != nil {
		return fmt.Errorf("lock and read: %w", err)
	}
	return tx.gate.reader.Complete(ctx, a.conn, tx.View)
}

func (a alone) commit(ctx context.Context, tx *Tx) error {
	tx.Writes.Queue("COMMIT")
	return a.conn.SendBatch(ctx, tx.Writes).Close()
}
