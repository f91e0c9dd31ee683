package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"countersign/internal/change"
	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

// Server is one running countersign.
type Server struct {
	// URL is where it listens, which is its base URL too unless --base-url says otherwise.
	URL         string
	DatabaseURL string
	DataDir     string
	// DB is a test's own way into the database. It is nil for a server that runs a private one.
	DB *postgres.DB
	// MayLogErrors is for a test that breaks things on purpose. Otherwise an error in the log fails the test.
	MayLogErrors bool

	command *exec.Cmd
	output  transcript
	exited  chan struct{}
}

// Start serves a fresh database until the test ends. args are more flags for serve.
func Start(tb testing.TB, args ...string) *Server {
	tb.Helper()
	first := Server{DatabaseURL: pgtest.URL(tb), DataDir: tb.TempDir()}
	var err error
	if first.DB, err = postgres.Open(tb.Context(), first.DatabaseURL); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(first.DB.Close)
	return first.Another(tb, args...)
}

// Another starts one more server on the same database and data directory.
func (s *Server) Another(tb testing.TB, args ...string) *Server {
	tb.Helper()
	next := Launch(tb, Command(tb, s.Env(), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...))
	next.DatabaseURL, next.DataDir, next.DB = s.DatabaseURL, s.DataDir, s.DB
	return next
}

// Env points an operator's command at the server's data.
func (s *Server) Env() []string {
	return []string{"DATABASE_URL=" + s.DatabaseURL, "COUNTERSIGN_DATA_DIR=" + s.DataDir}
}

var listening = regexp.MustCompile(`listening on (\S+)\. `)

// Launch starts any command that serves, and waits until it listens.
func Launch(tb testing.TB, command *exec.Cmd) *Server {
	tb.Helper()
	s := &Server{command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = &s.output, &s.output, time.Second
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = command.Wait() // the log and the exit code say more
		close(s.exited)
	}()
	tb.Cleanup(func() {
		s.Stop()
		if log := s.Log(); strings.Contains(log, "DATA RACE") || !s.MayLogErrors && strings.Contains(log, `"level":"ERROR"`) {
			tb.Errorf("the server reported a fault:\n%s", log)
		}
	})
	Eventually(tb, "the server listens", func() bool {
		select {
		case <-s.exited:
			tb.Fatalf("the server exited:\n%s", s.Log())
		default:
		}
		return listening.MatchString(s.Log())
	})
	s.URL = "http://" + listening.FindStringSubmatch(s.Log())[1]
	return s
}

// Log is all that the server has printed.
func (s *Server) Log() string { return s.output.String() }

// Pid is the server's process id.
func (s *Server) Pid() int { return s.command.Process.Pid }

// Stop shuts the server down gracefully and returns its exit code.
func (s *Server) Stop() int { return s.signal(syscall.SIGTERM) }

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.signal(syscall.SIGKILL) }

func (s *Server) signal(signal os.Signal) int {
	_ = s.command.Process.Signal(signal) // it may have exited already
	<-s.exited
	return s.command.ProcessState.ExitCode()
}

// Exec runs SQL on the server's database, going round the product.
func (s *Server) Exec(tb testing.TB, sql string, args ...any) {
	tb.Helper()
	if _, err := s.DB.People.Exec(tb.Context(), sql, args...); err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
}

// Send runs the product's own statements on the server's database.
func (s *Server) Send(tb testing.TB, queue func(b *change.Batch)) {
	tb.Helper()
	if err := postgres.Send(tb.Context(), s.DB.People, queue); err != nil {
		tb.Fatal(err)
	}
}

// Count runs a query for one number.
func (s *Server) Count(tb testing.TB, sql string, args ...any) (n int) {
	tb.Helper()
	if err := s.DB.People.QueryRow(tb.Context(), sql, args...).Scan(&n); err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
	return n
}

// Eventually waits for something that happens behind a request. The deadline only ends a test that would hang.
func Eventually(tb testing.TB, what string, happened func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
