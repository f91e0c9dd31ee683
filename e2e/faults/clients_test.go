package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

// dial opens a raw connection and sends text. Its deadline only ends a test that would hang.
func dial(t *testing.T, s *harness.Server, text string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	check(t, err)
	return conn
}

func head(line, token string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n",
		line, token, length)
}

// rest reads until the server hangs up.
func rest(t *testing.T, conn net.Conn) string {
	t.Helper()
	text, err := io.ReadAll(conn)
	if os.IsTimeout(err) {
		t.Fatal("the server never hung up")
	}
	return string(text)
}

func TestSlowAndAbandonedClients(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	s := harness.Start(t, append(withMetrics, "--client-timeout", timeout.String())...)
	o, writer := busyOrg(t, s)
	asker := o.Owner.Key(t, "Asker", "propose")
	large := strings.Repeat("word ", change.MaxBody/5)

	t.Run("a wait outlasts the timeout, and an abandoned one is let go", func(t *testing.T) {
		proposal, answer := waitOn(t, asker, "asked")
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		go func() { _, _ = asker.Try(ctx, http.MethodGet, "/api/proposals/"+proposal+"?wait=55", nil) }()
		awaitMetric(t, s, "waiters", 2)
		hangUp()
		awaitMetric(t, s, "waiters", 1)

		const start = `{"op": "create", "path": "half", "body": "`
		for _, conn := range []net.Conn{
			dial(t, s, ""),
			dial(t, s, "GET /api/status HTTP/1.1\r\nHost: loc"),
			dial(t, s, head("POST /api/changes", writer.Token, 1000)+start),
			dial(t, s, head("POST /api/changes", writer.Token, change.MaxBody)+start),
			dial(t, s, head("POST /api/changes", writer.Token, 60_000)+start+large[:50_000]),
		} {
			if answer := rest(t, conn); answer != "" && !strings.HasPrefix(answer, "HTTP/1.1 4") {
				t.Errorf("half a request was answered: %.300s", answer)
			}
		}
		writer.Read(t, "half").Want(http.StatusNotFound)
		o.Owner.Approve(t, proposal).Want(http.StatusOK)
		wantLater(t, answer, http.StatusOK, `"approved"`)
	})

	t.Run("a client that reads nothing is dropped", func(t *testing.T) {
		const asked = 40
		writer.Create(t, "large", large).Want(http.StatusOK)
		conn := dial(t, s, strings.Repeat(head("GET /api/records/large", writer.Token, 0), asked))
		harness.Eventually(t, "the server hangs up", func() bool {
			_, err := io.WriteString(conn, "\r\n")
			if os.IsTimeout(err) {
				t.Fatal("the server never hung up")
			}
			return err != nil
		})
		if served := metric(t, s, `http_requests_total{method="GET",route="/api/records/{path...}",status="200"}`); served == 0 || served >= asked {
			t.Errorf("%d of %d answers were written", served, asked)
		}
	})

	t.Run("an export outlasts the timeout while its client keeps reading", func(t *testing.T) {
		const events = 6000
		s.Exec(t, `INSERT INTO events (org_id, id, at, action, session, op, target, outcome, because, tool)
			SELECT $1, gen_random_uuid(), now(), 'filler', '', '', repeat('x', 4000), '', '', '' FROM generate_series(1, $2::int)`, o.ID, events)
		response, err := http.ReadResponse(bufio.NewReader(dial(t, s, head("GET /api/audit/export?action=filler", o.Owner.Token, 0))), nil)
		check(t, err)
		defer response.Body.Close()
		lines, read := bufio.NewScanner(response.Body), 0
		for lines.Scan() {
			if read++; read%(events/20) == 0 {
				time.Sleep(timeout / 10)
			}
		}
		if lines.Err() != nil || read != events {
			t.Errorf("read %d of %d events: %v", read, events, lines.Err())
		}
	})

	t.Run("large bodies take turns, and small ones pass them", func(t *testing.T) {
		crowded, uploader := busyOrg(t, s)
		release := stall(t, crowded)
		var answers []<-chan *harness.Response
		for i := range 20 {
			answers = append(answers, later(t, uploader.Client, http.MethodPost, "/api/changes", J{"op": "create", "path": fmt.Sprint(i), "body": large[:900_000]}))
		}
		const fit = 11 // four fifths of the room
		harness.Eventually(t, "the room is full", func() bool { return stalled(t, s) >= fit })
		writer.Create(t, "small", "Text.").Want(http.StatusOK)
		time.Sleep(timeout) // waiting for room is not the client's stalling
		if got := stalled(t, s); got != fit {
			t.Errorf("%d large bodies are being worked on, want %d", got, fit)
		}
		release()
		for _, answer := range answers {
			wantLater(t, answer, http.StatusOK, `"applied"`)
		}
	})
}
