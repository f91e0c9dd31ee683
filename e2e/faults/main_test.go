// Package faults breaks things under the real server: crashes, a database that is away, floods and slow clients.
// It also holds the checks that cover every route.
package faults

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

var withMetrics = []string{"--metrics-listen", "127.0.0.1:0"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// operator calls the address that withMetrics opens.
func operator(s *harness.Server) harness.Client {
	return harness.Client{URL: regexp.MustCompile(`Metrics are at (\S+)/metrics`).FindStringSubmatch(s.Log())[1]}
}

// metric reads one series, named with its labels and without the prefix. One that is not there yet is 0.
func metric(t *testing.T, s *harness.Server, series string) int {
	t.Helper()
	for line := range strings.Lines(string(operator(s).Get(t, "/metrics").Want(http.StatusOK).Body)) {
		if text, ok := strings.CutPrefix(line, "countersign_"+series+" "); ok {
			value, err := strconv.Atoi(strings.TrimSpace(text))
			check(t, err)
			return value
		}
	}
	return 0
}

func awaitMetric(t *testing.T, s *harness.Server, series string, want int) {
	t.Helper()
	harness.Eventually(t, series+" is "+strconv.Itoa(want), func() bool { return metric(t, s, series) == want })
}

// busyOrg lets agents write without a budget.
func busyOrg(t *testing.T, s *harness.Server) (o *harness.Org, writer *harness.Agent) {
	t.Helper()
	o = s.NewOrg(t, policy.On)
	o.Set(t, J{"session_budget": nil, "pending_limit": nil})
	return o, o.Owner.Key(t, "Writer", "write")
}

// waitOn starts a wait for a new proposal, and delivers its answer.
func waitOn(t *testing.T, agent *harness.Agent, path string) (proposal string, answer <-chan *harness.Response) {
	t.Helper()
	proposal = agent.Create(t, path, "Text.").Want(http.StatusAccepted).Text("proposal_id")
	return proposal, later(t, agent.Client, http.MethodGet, "/api/proposals/"+proposal+"?wait=55", nil)
}

// later makes a call beside the test. A call that gets no answer has status 0.
func later(t *testing.T, c harness.Client, method, path string, body any) <-chan *harness.Response {
	answer := make(chan *harness.Response, 1)
	go func() {
		response, err := c.Try(t.Context(), method, path, body)
		if err != nil {
			response = &harness.Response{Body: []byte(err.Error())}
		}
		answer <- response
	}()
	return answer
}

func wantLater(t *testing.T, answer <-chan *harness.Response, status int, text string) {
	t.Helper()
	if got := <-answer; got.Status != status || !strings.Contains(string(got.Body), text) {
		t.Fatalf("status %d, want %d with %q: %.500s", got.Status, status, text, got.Body)
	}
}

// stall makes every write of a record in the org wait inside its transaction, until release.
func stall(t *testing.T, o *harness.Org) (release func()) {
	t.Helper()
	o.Server.Exec(t, `CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_advisory_xact_lock_shared(hashtext(NEW.org_id::text)); RETURN NEW; END';
		CREATE OR REPLACE TRIGGER stall BEFORE INSERT ON versions FOR EACH ROW EXECUTE FUNCTION stall()`)
	conn, err := o.Server.DB.Agents.Acquire(t.Context())
	check(t, err)
	t.Cleanup(conn.Release)
	_, err = conn.Exec(t.Context(), `SELECT pg_advisory_lock(hashtext($1))`, o.ID)
	check(t, err)
	return func() {
		_, err := conn.Exec(t.Context(), `SELECT pg_advisory_unlock_all()`)
		check(t, err)
	}
}

// stalled counts the writes that stall holds up.
func stalled(t *testing.T, s *harness.Server) int {
	t.Helper()
	return s.Count(t, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
}

// ownCluster is a durable PostgreSQL that one test may stop and crash.
type ownCluster struct {
	*postgres.Cluster
	dir string
}

func (c *ownCluster) start(t *testing.T) {
	t.Helper()
	var err error
	c.Cluster, err = postgres.StartLocal(t.Context(), c.dir, os.Stderr)
	check(t, err)
}

func startOnOwnCluster(t *testing.T, args ...string) (*harness.Server, *ownCluster) {
	t.Helper()
	c := &ownCluster{dir: t.TempDir()}
	c.start(t)
	t.Cleanup(func() { check(t, c.Stop()) })
	s := (&harness.Server{DatabaseURL: c.URL(), DataDir: t.TempDir()}).Another(t, args...)
	s.MayLogErrors = true
	openDB(t, s)
	return s, c
}

func openDB(t *testing.T, s *harness.Server) {
	t.Helper()
	db, err := postgres.Open(t.Context(), s.DatabaseURL)
	check(t, err)
	t.Cleanup(db.Close)
	s.DB = db
}
