package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// queueOf is an org with so many pending Requests, and its owner and an editor signed in.
type queueOf struct {
	url           string
	owner, editor *pages.Session
	agent, first  string
}

// newQueueOf has agents ask for 100 changes, and copies the plain creates among them until there are size.
// So the other 50, which have their own agent, op, session and words, are as rare as can be.
func newQueueOf(b *testing.B, server *harness.Server, size int) queueOf {
	b.Helper()
	org := server.NewOrg(b, "off")
	busy, rare := org.Owner.Key(b, "Busy", "propose"), org.Owner.Key(b, "Rare", "propose")
	q := queueOf{url: server.URL + "/o/" + org.ID + "/review", agent: rare.ID}
	for i := range 50 {
		q.first = busy.Create(b, fmt.Sprint("notes/", i), kilobyte).Want(http.StatusAccepted).Text("proposal_id")
	}
	server.Exec(b, `INSERT INTO proposals (id, org_id, agent_id, connection_id, account_id, session, choice, op, target, summary,
			paths, records, because, holds, change, salt, agent_note, created_at)
		SELECT (left(id::text, 24) || lpad(to_hex(n), 12, '0'))::uuid, org_id, agent_id, connection_id, account_id, session, choice, op, target,
			summary || n, paths, records, because, holds, change, salt, agent_note, created_at
		FROM proposals, generate_series(1, $2::int) n WHERE id = $1`, q.first, size-100)
	for i := range 50 {
		rare.With("X-Agent-Session", "late").Change(b, harness.J{"op": "ask", "body": fmt.Sprint("Plan ", i), "note": "A needle"}).Want(http.StatusAccepted)
	}
	server.Exec(b, `VACUUM ANALYZE proposals`)
	q.owner, q.editor = pages.SignIn(b, org.Owner), pages.SignIn(b, org.Member(b, "editor"))
	return q
}

// timePage times one page, which must hold so many rows.
func timePage(b *testing.B, session *pages.Session, url string, rows int) time.Duration {
	b.Helper()
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	start := time.Now()
	response, err := session.HTTP.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	spent := time.Since(start)
	if found := strings.Count(string(body), " data-item"); err != nil || response.StatusCode != http.StatusOK || found != rows {
		b.Fatalf("%s answered %d with %d rows: %v", url, response.StatusCode, found, err)
	}
	return spent
}

// BenchmarkQueue compares Review with 100,000 pending Requests and with 100, each in a database of its own.
func BenchmarkQueue(b *testing.B) {
	queues := []queueOf{newQueueOf(b, harness.Start(b), 100), newQueueOf(b, harness.Start(b), 100_000)}
	for _, view := range []struct {
		name, address string
		rows          int
		byEditor      bool
	}{
		{"all", "", 50, false},
		{"editor", "", 50, true},
		{"agent", "?agent=AGENT", 50, false},
		{"session", "?session=late", 50, false},
		{"op", "?op=ask", 50, false},
		{"rare-word", "?q=needle", 50, false},
		{"common-word", "?q=notes", 50, false},
		{"no-match", "?q=nowhere", 0, false},
		{"request", "/FIRST", 0, false},
	} {
		b.Run(view.name, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for turn := range 2 * 30 {
					q := queues[turn%2]
					session := q.owner
					if view.byEditor {
						session = q.editor
					}
					url := q.url + strings.NewReplacer("AGENT", q.agent, "FIRST", q.first).Replace(view.address)
					times[turn%2] = append(times[turn%2], timePage(b, session, url, view.rows))
				}
			}
			median := func(all []time.Duration) float64 {
				return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times[1]), "ms/page")
			atLeast(b, "speed-of-100k/100", median(times[0])/median(times[1]), 0.5)
		})
	}
}
