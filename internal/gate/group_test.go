package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/e2e/harness"
	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fixture is a gate of the test's own, on the database of a server that sets the org up.
type fixture struct {
	*harness.Org
	t      *testing.T
	db     *postgres.DB
	reader *access.Reader
	gate   *gate.Gate
	writer *harness.Agent
	agent  access.Credential
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, server *harness.Server) *fixture {
	t.Helper()
	db, err := postgres.Open(t.Context(), server.DatabaseURL)
	check(t, err)
	t.Cleanup(db.Close)
	f := &fixture{Org: server.NewOrg(t, policy.On), t: t, db: db, reader: access.NewReader(db, policy.PolicyConflicts)}
	f.gate = gate.New(f.reader, record.Targets(), server.URL, slog.New(slog.DiscardHandler))
	f.writer = f.Owner.Key(t, "Writer", "write")
	f.agent = f.credential(f.writer.Token)
	return f
}

func (f *fixture) credential(token string) access.Credential {
	credential, err := access.ForToken(token)
	check(f.t, err)
	return credential
}

func create(path string) change.Change {
	return change.Change{Op: change.OpCreate, Path: path, Body: new("text")}
}

// apply returns a call that fails unless its change is applied. The change's path is its idempotency key.
func apply(ctx context.Context, g *gate.Gate, credential access.Credential, c change.Change) func() error {
	return func() error {
		answer, err := g.Apply(ctx, credential, c, gate.Options{IdempotencyKey: c.Path})
		if err == nil && answer.Status != policy.Applied {
			err = fmt.Errorf("%s: %s", answer.Status, answer.Because)
		}
		return err
	}
}

var errPanicked = errors.New("panicked")

// together has the calls join one group, in order. wait gives their errors, and checks that they hold nothing any more.
func (f *fixture) together(lane access.Credential, calls ...func() error) (wait func() []error) {
	inUse := f.gate.Watch(lane)
	gathered, release := f.gate.HoldLane(lane)
	errs := make([]error, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			defer func() {
				if recover() != nil {
					errs[i] = errPanicked
				}
			}()
			errs[i] = call()
		})
		harness.Eventually(f.t, "the call has joined", func() bool { return gathered() == i+1 })
	}
	release()
	return func() []error {
		running.Wait()
		if n := inUse(); n != 0 {
			f.t.Errorf("%d places or turns in the lane are still taken", n)
		}
		harness.Eventually(f.t, "the agents' connections are back", func() bool { return f.db.Agents.Stat().AcquiredConns() == 0 })
		return errs
	}
}

func (f *fixture) wantStored(want int) {
	f.t.Helper()
	stored := f.Server.Count(f.t, `SELECT count(*) FROM versions WHERE org_id = $1 AND path LIKE 'good/%'`, f.ID)
	counted := f.Server.Count(f.t, `SELECT used FROM budgets WHERE id = $1`, f.writer.ConnectionID)
	if stored != want || counted != want {
		f.t.Errorf("%d changes are stored and %d counted, want %d", stored, counted, want)
	}
}

// mishap is a create with something more at one of its steps.
type mishap struct {
	change.Job
	read, write func(b *pgx.Batch)
	plan        func()
}

func (m mishap) Read(b *pgx.Batch) {
	if m.Job.Read(b); m.read != nil {
		m.read(b)
	}
}

func (m mishap) Plan(scene *change.Scene) (change.Plan, error) {
	if m.plan != nil {
		m.plan()
	}
	plan, err := m.Job.Plan(scene)
	if m.write != nil {
		plan.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			m.write(b)
			return nil
		}
	}
	return plan, err
}

func (f *fixture) suffering(m mishap) func() error {
	g := f.gate.With(change.OpCreate, func(org id.Org, c *change.Change) (_ change.Job, err error) {
		m.Job, err = record.Targets()[change.OpCreate](org, c)
		return m, err
	})
	return apply(f.t.Context(), g, f.agent, create("bad"))
}

func (f *fixture) good(n int) func() error {
	return apply(f.t.Context(), f.gate, f.agent, create(fmt.Sprint("good/", n)))
}

func send(statements ...string) func(b *pgx.Batch) {
	return func(b *pgx.Batch) {
		for _, sql := range statements {
			b.Queue(sql)
		}
	}
}

func TestAMemberThatFailsLeavesTheOthersTheirChanges(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	suffers := func(m mishap) func(*fixture) func() error {
		return func(f *fixture) func() error { return f.suffering(m) }
	}
	for name, bad := range map[string]func(f *fixture) func() error{
		"its read fails":           suffers(mishap{read: send(`SELECT 1/0`)}),
		"it panics while planning": suffers(mishap{plan: func() { panic("plan") }}),
		"it panics while writing":  suffers(mishap{write: func(*pgx.Batch) { panic("write") }}),
		"its write fails":          suffers(mishap{write: send(`SELECT 1/0`)}),
		"its write is no SQL":      suffers(mishap{write: send(`NO SQL`)}),
		"it has hung up": func(f *fixture) func() error {
			gone, hangUp := context.WithCancel(f.t.Context())
			hangUp()
			return apply(gone, f.gate, f.agent, create("bad"))
		},
		"it is a stranger": func(f *fixture) func() error {
			token, _ := access.NewToken(access.KeyToken, f.agent.Org)
			return apply(f.t.Context(), f.gate, f.credential(token), create("bad"))
		},
	} {
		for place := range 2 {
			t.Run(fmt.Sprint(name, " at place ", place), func(t *testing.T) {
				f := newFixture(t, server)
				calls := []func() error{f.good(0), f.good(1), f.good(2)}
				calls[place] = bad(f)
				for i, err := range f.together(f.agent, calls...)() {
					if (err != nil) != (i == place) {
						t.Errorf("member %d: %v", i, err)
					}
				}
				f.wantStored(2)
			})
		}
	}
}

func TestALostConnectionAcknowledgesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	const cut = `SELECT pg_terminate_backend(pg_backend_pid())`
	var backend int
	for name, step := range map[string]struct {
		mishap
		stored int
	}{
		"while reading": {mishap{read: send(cut)}, 0},
		"while deciding": {mishap{
			read: func(b *pgx.Batch) { change.QueueValue(b, &backend, `SELECT pg_backend_pid()`) },
			plan: func() { server.Exec(t, `SELECT pg_terminate_backend($1, 60000)`, backend) },
		}, 0},
		"while writing":    {mishap{write: send(cut)}, 0},
		"after the commit": {mishap{write: send(`COMMIT`, cut)}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, server)
			for i, err := range f.together(f.agent, f.good(0), f.good(1), f.suffering(step.mishap))() {
				if !postgres.Unavailable(err) {
					t.Errorf("member %d: %v, want to hear that the outcome is unknown", i, err)
				}
			}
			f.wantStored(step.stored)
			check(t, errors.Join(f.together(f.agent, f.good(0), f.good(1))()...))
			f.wantStored(2)
		})
	}
}

func TestAGroupStopsExactlyAtTheBudget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.Start(t))
	f.Set(t, harness.J{"session_budget": 2})
	applied := 0
	for _, err := range f.together(f.agent, f.good(0), f.good(1), f.good(2), f.good(3))() {
		if err == nil {
			applied++
		} else if err.Error() != "proposed: session-budget" {
			t.Error(err)
		}
	}
	if f.wantStored(2); applied != 2 {
		t.Errorf("%d changes were acknowledged, want 2", applied)
	}
}

func TestAPersonWhoHasUsedUpTheirShareHoldsNoOtherUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.Start(t))
	editor, owner := f.credential(f.Member(t, change.Editor).Token), f.credential(f.Owner.Token)
	now, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for lease, err := f.reader.Lease(now, editor); err == nil; lease, err = f.reader.Lease(now, editor) {
			defer lease.Release() // all are held until the test ends
		}
		<-now.Done()
	}()
	harness.Eventually(t, "the editor has to wait", func() bool { return f.reader.QueuedPeople() > 0 })
	errs := f.together(owner, apply(t.Context(), f.gate, editor, create("a")), apply(t.Context(), f.gate, owner, create("b")))()
	check(t, errs[1])
}

// holding locks an agent's row, as a transaction does that goes on to a budget or a later agent.
func (f *fixture) holding(agent string) pgx.Tx {
	tx, err := f.Server.DB.People.Begin(f.t.Context())
	check(f.t, err)
	f.t.Cleanup(func() { tx.Rollback(context.WithoutCancel(f.t.Context())) })
	_, err = tx.Exec(f.t.Context(), `SELECT FROM agents WHERE id = $1 FOR NO KEY UPDATE`, agent)
	check(f.t, err)
	return tx
}

// wantFree waits until another transaction is held up by tx, and checks that it has not locked a row that tx needs next.
func (f *fixture) wantFree(tx pgx.Tx, table, row string) {
	f.t.Helper()
	harness.Eventually(f.t, "a transaction waits", func() bool {
		return f.Server.Count(f.t, `SELECT count(*) FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, tx.Conn().PgConn().PID()) > 0
	})
	if _, err := tx.Exec(f.t.Context(), `SELECT FROM `+table+` WHERE id = $1 FOR NO KEY UPDATE NOWAIT`, row); err != nil {
		f.t.Errorf("this would be a deadlock: %v", err)
	}
	check(f.t, tx.Rollback(f.t.Context()))
}

func TestRowsAreLockedInOneOrder(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	t.Run("a change that waited is applied directly", func(t *testing.T) {
		f := newFixture(t, server)
		f.writer.Change(t, harness.J{"op": "create", "path": "good/1", "body": "text", "origin": "external"}).Want(202)
		tx := f.holding(f.writer.ID)
		wait := f.together(f.agent, f.good(0), f.good(1))
		f.wantFree(tx, "budgets", f.writer.ConnectionID)
		check(t, errors.Join(wait()...))
		f.wantStored(2)
	})
	t.Run("a proposal is replaced while it is being decided", func(t *testing.T) {
		f := newFixture(t, server)
		var decisions []func() error
		var last id.Proposal
		owner := f.credential(f.Owner.Token)
		for _, path := range []string{"a", "b"} {
			asked := f.writer.Change(t, harness.J{"op": "create", "path": path, "origin": "external"}).Want(202)
			waiting, err := id.Parse[id.Proposal](asked.Text("proposal_id"))
			check(t, err)
			last, decisions = waiting, append(decisions, func() error { return f.gate.Reject(t.Context(), owner, waiting, "") })
		}
		tx := f.holding(f.writer.ID)
		wait := f.together(owner, decisions...)
		waiters := func(n int) {
			harness.Eventually(t, "transactions wait", func() bool {
				return server.Count(t, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == n
			})
		}
		waiters(1)
		replacing := create("c")
		replacing.Replaces = last
		replaced := make(chan error, 1)
		go func() { replaced <- apply(t.Context(), f.gate, f.agent, replacing)() }()
		waiters(2)
		f.wantFree(tx, "proposals", last.String())
		if err := <-replaced; !fault.Has(err, gate.CodeAlreadyDecided) {
			t.Errorf("the replacement: %v", err)
		}
		check(t, errors.Join(wait()...))
	})
	t.Run("proposals expire", func(t *testing.T) {
		f := newFixture(t, server)
		later := f.Owner.Key(t, "Later", "write")
		for _, agent := range slices.Insert(slices.Repeat([]*harness.Agent{later}, 20), 10, f.writer) {
			agent.Change(t, harness.J{"op": "ask", "body": id.New[id.Event]().String()}).Want(202)
		}
		tx := f.holding(f.writer.ID)
		server.Exec(t, `UPDATE proposals SET expires_at = created_at WHERE org_id = $1`, f.ID)
		var b pgx.Batch
		proposal.QueueExpire(&b)
		expired := make(chan error, 1)
		go func() { expired <- f.db.People.SendBatch(t.Context(), &b).Close() }()
		f.wantFree(tx, "agents", later.ID)
		check(t, <-expired)
		harness.Eventually(t, "none is pending", func() bool {
			return server.Count(t, `SELECT sum(pending) FROM agents WHERE org_id = $1`, f.ID) == 0
		})
	})
}
