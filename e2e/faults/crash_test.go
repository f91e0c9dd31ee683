package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/internal/postgres/pgtest"
)

// load is agents that ask for changes without pause, and repeat under the same idempotency key one that got no answer.
type load struct {
	server         atomic.Pointer[harness.Server]
	ending         atomic.Bool
	agents         sync.WaitGroup
	acked, repeats atomic.Int64

	mu                 sync.Mutex
	changes, proposals []string
}

func startLoad(t *testing.T, o *harness.Org, writer *harness.Agent) *load {
	l := new(load)
	l.server.Store(o.Server)
	proposer := o.Owner.Key(t, "Proposer", "propose")
	for n := range 8 {
		l.agents.Go(func() {
			for i := 0; i < 100_000 && !l.ending.Load() && t.Context().Err() == nil; i++ {
				l.ask(t, []*harness.Agent{writer, proposer}[n%2], fmt.Sprintf("load/%d-%d", n, i))
			}
		})
	}
	t.Cleanup(l.agents.Wait)
	return l
}

func (l *load) ask(t *testing.T, agent *harness.Agent, path string) {
	for t.Context().Err() == nil {
		answer, err := agent.On(l.server.Load()).With("Idempotency-Key", path).
			Try(t.Context(), http.MethodPost, "/api/changes", J{"op": "create", "path": path, "body": "Text."})
		if err != nil || answer.Status == http.StatusServiceUnavailable {
			l.repeats.Add(1)
			time.Sleep(50 * time.Millisecond)
			continue
		}
		l.mu.Lock()
		switch answer.Status {
		case http.StatusOK:
			l.changes = append(l.changes, answer.Text("change_id"))
		case http.StatusAccepted:
			l.proposals = append(l.proposals, answer.Text("proposal_id"))
		default:
			t.Errorf("%s: status %d: %s", path, answer.Status, answer.Body)
			l.ending.Store(true)
		}
		l.mu.Unlock()
		l.acked.Add(1)
		return
	}
}

func (l *load) letRun(t *testing.T) {
	t.Helper()
	target := l.acked.Load() + 100
	harness.Eventually(t, "more changes are answered", func() bool { return l.acked.Load() >= target || t.Failed() })
}

// wantExactlyOnce ends the load, and holds the database to what the agents were told.
func (l *load) wantExactlyOnce(t *testing.T, s *harness.Server) {
	t.Helper()
	l.letRun(t)
	l.ending.Store(true)
	l.agents.Wait()
	if l.repeats.Load() == 0 || len(l.changes) == 0 || len(l.proposals) == 0 {
		t.Fatalf("the fault met no load: %d repeats, %d changes, %d proposals", l.repeats.Load(), len(l.changes), len(l.proposals))
	}
	openDB(t, s)
	for stored, acked := range map[string][]string{
		`SELECT change_id FROM versions`:                                           l.changes,
		`SELECT id FROM events WHERE target LIKE 'load/%' AND outcome = 'applied'`: l.changes,
		`SELECT id FROM proposals`:                                                 l.proposals,
		`SELECT proposal_id FROM events WHERE outcome = 'proposed'`:                l.proposals,
	} {
		lost := s.Count(t, `SELECT count(*) FROM (SELECT unnest($1::uuid[]) EXCEPT ALL `+stored+`) lost`, acked)
		extra := s.Count(t, `SELECT count(*) FROM (`+stored+` EXCEPT ALL SELECT unnest($1::uuid[])) extra`, acked)
		if lost != 0 || extra != 0 {
			t.Errorf("%s: of %d acknowledged, %d are lost, and there are %d more", stored, len(acked), lost, extra)
		}
	}
	if counted := s.Count(t, `SELECT sum(pending) FROM agents`); counted != len(l.proposals) {
		t.Errorf("%d proposals are counted as pending, want %d", counted, len(l.proposals))
	}
}

func TestKillingTheServerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	o, writer := busyOrg(t, s)
	l := startLoad(t, o, writer)
	for range 3 {
		l.letRun(t)
		s.Kill()
		s = s.Another(t)
		l.server.Store(s)
	}
	l.wantExactlyOnce(t, s)
}

func TestRestartingTheDatabaseLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s, cluster := startOnOwnCluster(t)
	o, writer := busyOrg(t, s)
	l := startLoad(t, o, writer)

	l.letRun(t)
	check(t, cluster.Stop())
	cluster.start(t)

	l.letRun(t)
	text, err := os.ReadFile(filepath.Join(cluster.dir, "postgres", "postmaster.pid"))
	check(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGQUIT)) // it saves nothing, and recovers from its log when the cluster starts it again
	l.wantExactlyOnce(t, s)

	asker := o.Owner.Key(t, "Asker", "propose")
	proposal, answer := waitOn(t, asker, "after")
	o.Owner.Approve(t, proposal).Want(http.StatusOK)
	wantLater(t, answer, http.StatusOK, `"approved"`)
}

func TestServersMayStartAtOnce(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]string{"on an outside database": pgtest.EmptyURL(t), "on a private database": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			where := &harness.Server{DatabaseURL: url, DataDir: t.TempDir()}
			servers := make([]*harness.Server, 2)
			var starts sync.WaitGroup
			for i := range servers {
				starts.Go(func() { servers[i] = where.Another(t) })
			}
			if starts.Wait(); t.Failed() {
				return
			}
			owner := bootstrap(t, where).On(servers[0])
			owner.Create(t, "shared", "Text.").Want(http.StatusOK)
			if exit := servers[0].Stop(); exit != 0 {
				t.Errorf("the first server exited with %d", exit)
			}
			owner.On(servers[1]).Read(t, "shared").Want(http.StatusOK, "body", "Text.")
			if log := servers[0].Log() + servers[1].Log(); strings.Contains(log, "another secret key") {
				t.Errorf("the servers made a key each:\n%s", log)
			}
		})
	}
}

func bootstrap(t *testing.T, where *harness.Server) harness.Client {
	t.Helper()
	out := harness.Run(t, append(where.Env(), "COUNTERSIGN_PASSWORD="+harness.Password),
		"admin", "bootstrap", "--email", "owner@example.com", "--org", "Acme", "--agent-writes", "on")
	if out.Exit != 0 {
		t.Fatal(out.Stderr)
	}
	return harness.Client{Token: (&harness.Response{Body: []byte(out.Stdout)}).Text("token")}
}

func TestShutdownAnswersWaitersAndFinishesRequests(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, withMetrics...)
	o, writer := busyOrg(t, s)
	_, waiter := waitOn(t, o.Owner.Key(t, "Asker", "propose"), "asked")
	awaitMetric(t, s, "waiters", 1)
	release := stall(t, o)
	write := later(t, writer.Client, http.MethodPost, "/api/changes", J{"op": "create", "path": "under-way", "body": "Text."})
	harness.Eventually(t, "the write is under way", func() bool { return stalled(t, s) > 0 })

	exit := make(chan int, 1)
	go func() { exit <- s.Stop() }()
	wantLater(t, waiter, http.StatusOK, `"pending"`)
	harness.Eventually(t, "new requests are turned away", func() bool {
		_, err := writer.Try(context.Background(), http.MethodGet, "/readyz", nil)
		return err != nil
	})
	release()
	wantLater(t, write, http.StatusOK, `"applied"`)
	if code := <-exit; code != 0 || s.Count(t, `SELECT count(*) FROM records`) != 1 {
		t.Errorf("exit %d, or the write is missing:\n%s", code, s.Log())
	}
}
