package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// maxGroupedSize keeps out of groups the changes that would gain nothing there and hold the others up.
const maxGroupedSize = 32 << 10

// errGoAlone tells a member that nothing of theirs was written, and that they need a transaction of their own.
var errGoAlone = fmt.Errorf("%w, outside the group", change.ErrAgain)

// transactGrouped is Transact for one change, except that under load the first attempt shares its transaction with others of the org.
// Each member is read, decided and answered by itself; they share the round trips and the commit.
// attempt must lock the name of whatever it reads and another might write, as it must anyway.
func (g *Gate) transactGrouped(ctx context.Context, credential access.Credential, c *change.Change, attempt func(ctx context.Context, tx *Tx) error) error {
	if c.Size() > maxGroupedSize {
		return g.Transact(ctx, credential, attempt)
	}
	lane, leave := g.lanes.enter(credential)
	defer leave()
	if lane.freeTurn() {
		defer lane.endTurn()
		return g.Transact(ctx, credential, attempt)
	}
	err := func() error {
		m := &member{lane: lane, asked: ctx, err: errGoAlone}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
		defer cancel()
		defer m.decided(ctx)
		return attempt(ctx, &Tx{gate: g, carrier: m, credential: credential})
	}()
	if worthRepeating(err) {
		return g.Transact(ctx, credential, attempt)
	}
	return err
}

// counters names the rows that a Tx updates without having locked them. A group writes in this order,
// an agent's row before its budgets, so that no two transactions deadlock over them.
type counters struct {
	agent  id.Agent
	budget id.Connection
	// withdraws means that it alters its agent's count of pending proposals besides a budget, which fits nowhere in that order.
	withdraws bool
}

// member carries a Tx in a group.
type member struct {
	lane  *lane
	asked context.Context // ends when the caller hangs up
	tx    *Tx
	keys  []int64
	read  func(b *pgx.Batch)

	group *group
	leads bool  // the first member sends the group's SQL
	err   error // how opening went for this member
	wrote bool
	done  bool
}

func (m *member) open(ctx context.Context, tx *Tx, locks change.Locks, read func(b *pgx.Batch)) error {
	m.tx, m.keys, m.read = tx, nameKeys(tx.credential.Org, locks.Names), read
	if locks.Org || !m.lane.join(m) {
		return errGoAlone
	}
	if m.leads {
		m.group.open(ctx, tx.gate.reader, tx.credential)
	}
	<-m.group.opened
	return m.err
}

func (m *member) commit(ctx context.Context, tx *Tx) error {
	if tx.counters.withdraws {
		return errGoAlone
	}
	m.wrote = true
	m.decided(ctx)
	<-m.group.ended
	return m.group.err
}

// decided lets the group go on, with or without this member's writes.
func (m *member) decided(ctx context.Context) {
	if m.group == nil || m.done {
		return
	}
	m.done = true
	m.group.deciding.Done()
	if m.leads {
		m.group.end(ctx)
	}
}

// group is one transaction that holds the changes of several callers. No two of them need the same name.
type group struct {
	lane    *lane
	members []*member
	keys    []int64

	turn     bool
	lease    access.Lease
	opened   chan struct{}
	deciding sync.WaitGroup
	ended    chan struct{}
	err      error // how the commit went
}

func newGroup(l *lane) *group {
	return &group{lane: l, opened: make(chan struct{}), ended: make(chan struct{}), err: errors.New("the group's commit did not finish")}
}

// open locks and reads for every member, and sets the err of each.
func (g *group) open(ctx context.Context, reader *access.Reader, first access.Credential) {
	defer close(g.opened)
	g.turn = g.lane.gather(g)
	var b pgx.Batch
	var busy []int64
	var err error
	if g.lease, err = reader.LeaseShared(ctx, first); err == nil {
		b.Queue(begin)
		queueFreeLocks(&b, first.Org, g.keys, &busy)
		for _, m := range g.members {
			m.read(&b)
		}
		err = g.lease.SendBatch(ctx, &b).Close()
	}
	for _, m := range g.members {
		switch {
		case postgres.Unavailable(err):
			m.err = fmt.Errorf("lock and read: %w", err)
		case m.asked.Err() != nil:
			m.err = m.asked.Err()
		case err == nil && !slices.ContainsFunc(m.keys, func(key int64) bool { return slices.Contains(busy, key) }):
			m.err = reader.Complete(ctx, g.lease.Conn, m.tx.View)
		}
	}
}

// end commits what the members wrote once all have decided. If the write of one fails, each goes again alone.
func (g *group) end(ctx context.Context) {
	defer close(g.ended)
	if g.turn {
		defer g.lane.endTurn()
	}
	if g.lease.Conn == nil {
		return
	}
	defer g.lease.Release()
	g.deciding.Wait()
	writers := slices.DeleteFunc(g.members, func(m *member) bool { return !m.wrote })
	slices.SortStableFunc(writers, func(a, b *member) int {
		return cmp.Or(a.tx.counters.agent.Compare(b.tx.counters.agent), a.tx.counters.budget.Compare(b.tx.counters.budget))
	})
	var b pgx.Batch
	for _, m := range writers {
		b.QueuedQueries = append(b.QueuedQueries, m.tx.Writes.QueuedQueries...)
	}
	if len(writers) > 0 {
		b.Queue("COMMIT")
		g.err = g.lease.SendBatch(ctx, &b).Close()
	}
	if uncommitted(g.lease.Conn) && rollBack(ctx, g.lease.Conn) == nil {
		g.err = errGoAlone
	}
}
