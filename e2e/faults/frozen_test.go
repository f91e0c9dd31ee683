package faults

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"countersign/e2e/harness"
	"countersign/internal/postgres/pgtest"
)

// line relays connections to the database. While it is frozen it still takes them, and holds back every byte.
type line struct {
	flowing      sync.RWMutex
	freeze, thaw func()
}

type heldWriter struct {
	io.Writer
	line *line
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.line.flowing.RLock()
	w.line.flowing.RUnlock() //nolint:staticcheck // it only waits for the thaw
	return w.Writer.Write(data)
}

func (l *line) relay(to, from net.Conn) {
	_, _ = io.Copy(heldWriter{to, l}, from) // either side may hang up
	to.Close()
}

// startBehindLine serves a database through a line that can be frozen once. The server's DB goes round it.
func startBehindLine(t *testing.T, args ...string) (*harness.Server, *line) {
	t.Helper()
	direct := &harness.Server{DatabaseURL: pgtest.URL(t)}
	openDB(t, direct)
	config, err := pgconn.ParseConfig(direct.DatabaseURL)
	check(t, err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	l := new(line)
	l.freeze = func() {
		l.flowing.Lock()
		l.thaw = sync.OnceFunc(l.flowing.Unlock)
		t.Cleanup(l.thaw)
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial(network, address); err != nil {
				near.Close()
			} else {
				go l.relay(near, far)
				go l.relay(far, near)
			}
		}
	}()
	url := fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", config.User, listener.Addr(), config.Database)
	s := (&harness.Server{DatabaseURL: url, DataDir: t.TempDir(), DB: direct.DB}).Another(t, args...)
	s.MayLogErrors = true
	return s, l
}

func awaitReady(t *testing.T, s *harness.Server) {
	t.Helper()
	harness.Eventually(t, "the server is ready", func() bool { return harness.Client{URL: s.URL}.Get(t, "/readyz").Status == http.StatusOK })
}

func TestAFrozenDatabaseIsToldFromASlowOne(t *testing.T) {
	t.Parallel()
	s, line := startBehindLine(t)
	o, writer := busyOrg(t, s)
	create := func(path string) <-chan *harness.Response {
		answer := later(t, writer.With("Idempotency-Key", path), http.MethodPost, "/api/changes", J{"op": "create", "path": path, "body": "Text."})
		harness.Eventually(t, "the write is under way", func() bool { return stalled(t, s) > 0 || len(answer) > 0 })
		return answer
	}

	release := stall(t, o)
	slow := create("slow")
	time.Sleep(6 * time.Second) // longer than a database may be silent
	release()
	wantLater(t, slow, http.StatusOK, `"applied"`)

	// The commit has been sent when the line freezes, so the change is made and the server never hears of it.
	release = stall(t, o)
	unknown := create("unknown")
	line.freeze()
	release()
	wantLater(t, unknown, http.StatusServiceUnavailable, "may or may not have been made")
	refused := writer.Create(t, "refused", "Text.").Want(http.StatusServiceUnavailable)
	request := `","request_id":"` + refused.Header.Get("X-Request-Id")
	harness.Eventually(t, "the refusal is logged", func() bool { return strings.Contains(s.Log(), request) })
	if !strings.Contains(s.Log(), "has not answered for 4s"+request) {
		t.Errorf("a request was left to its own timeout:\n%s", s.Log())
	}

	line.thaw()
	awaitReady(t, s)
	writer.Read(t, "refused").Want(http.StatusNotFound)
	writer.Read(t, "unknown").Want(http.StatusOK)
	wantLater(t, create("unknown"), http.StatusOK, `"applied"`)
	if n := s.Count(t, `SELECT count(*) FROM events WHERE target = 'unknown'`); n != 1 {
		t.Errorf("the repeated change has %d events", n)
	}
}
