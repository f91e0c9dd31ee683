package postgres_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/jackc/pgx/v5"

	"countersign/internal/postgres"
)

func startLocal(t *testing.T, dir string) *postgres.Cluster {
	t.Helper()
	cluster, err := postgres.StartLocal(t.Context(), dir, io.Discard)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })
	return cluster
}

func answers(t *testing.T, url string) bool {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	return err == nil && conn.Close(t.Context()) == nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func killPostgres(t *testing.T, dir string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid"))
	check(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
}

const childDir = "COUNTERSIGN_TEST_CHILD_DIR"

// TestChild is the other process of startChild.
func TestChild(t *testing.T) {
	dir, ok := os.LookupEnv(childDir)
	if !ok {
		t.Skip("runs only as a child")
	}
	var cluster *postgres.Cluster
	var err error
	if dir == "" {
		cluster, err = postgres.StartTemporary(t.Context(), postgres.Volatile, io.Discard)
	} else {
		cluster, err = postgres.StartLocal(t.Context(), dir, io.Discard)
	}
	check(t, err)
	fmt.Println(cluster.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	check(t, cluster.Stop())
}

// startChild has another process start the cluster in dir, or a temporary one for "".
func startChild(t *testing.T, dir string, env ...string) (url string, kill func()) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$")
	child.Env = append(append(os.Environ(), childDir+"="+dir), env...)
	_, err := child.StdinPipe()
	check(t, err)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	url, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(url), func() {
		check(t, child.Process.Kill())
		wantError(t, child.Wait(), "killed")
	}
}

func TestLastUserStopsTheClusterAndTheDataStays(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"d", strings.Repeat("long, 'odd' \"é\" & ", 8)} {
		dir := filepath.Join(t.TempDir(), name)
		first, second := startLocal(t, dir), startLocal(t, dir)
		check(t, first.Stop())
		run(t, second.URL(), "CREATE TABLE kept AS SELECT lower('É') AS letter")
		check(t, second.Stop())
		if answers(t, second.URL()) {
			t.Fatal("still running")
		}
		if got := ask(t, startLocal(t, dir).URL(), "SELECT letter FROM kept"); got != "é" {
			t.Errorf("got %q", got)
		}
	}
}

func TestClusterIsPrivateAndDurable(t *testing.T) {
	t.Parallel()
	url := startLocal(t, t.TempDir()).URL()
	if got := ask(t, url, "SELECT current_setting('listen_addresses') || current_setting('fsync')"); got != "on" {
		t.Errorf("addresses and fsync are %q", got)
	}
	config, err := pgx.ParseConfig(url)
	check(t, err)
	info, err := os.Stat(config.Host)
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's directory has mode %v", info.Mode())
	}
}

func TestRecoversFromKills(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url, kill := startChild(t, dir)
	run(t, url, "CREATE TABLE kept AS SELECT 'yes'::text AS answer")
	kill()
	check(t, startLocal(t, dir).Stop())
	if answers(t, url) {
		t.Fatal("the killed server's database was left running")
	}

	_, kill = startChild(t, dir)
	kill()
	killPostgres(t, dir)
	run(t, startLocal(t, dir).URL(), "SELECT answer FROM kept")

	const startedAt = "SELECT pg_postmaster_start_time()::text"
	before := ask(t, url, startedAt)
	killPostgres(t, dir)
	eventually(t, "a restart", func() bool { return answers(t, url) })
	if ask(t, url, startedAt) == before || ask(t, url, "SELECT answer FROM kept") != "yes" {
		t.Error("not restarted with its data")
	}
}

func TestTemporaryClusterGoesWithItsKilledProcess(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	url, kill := startChild(t, "", "TMPDIR="+parent)
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	kill()
	eventually(t, "a clean-up", func() bool {
		left, err := os.ReadDir(parent)
		return err == nil && len(left) == 0 && conn.Ping(t.Context()) != nil
	})
}

func TestStartFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, startLocal(t, dir).Stop())
	for _, c := range []struct{ file, content, want string }{
		{"postgresql.auto.conf", "no_such_setting = 1\n", "no_such_setting"},
		{"PG_VERSION", "99\n", "belongs to PostgreSQL 99"},
	} {
		check(t, os.WriteFile(filepath.Join(dir, "postgres", c.file), []byte(c.content), 0o600))
		_, err := postgres.StartLocal(t.Context(), dir, io.Discard)
		wantError(t, err, c.want)
	}
	_, err := postgres.StartLocal(t.Context(), filepath.Join(dir, "postgres.log"), io.Discard)
	wantError(t, err, "not a directory")
}

func TestFailedDownloadShowsProgressAndSaysHowToInstall(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 3<<20))
	}))
	defer mirror.Close()
	var progress strings.Builder
	_, err := postgres.DownloadBinaries(t.Context(), embedded.DownloadProvider{CacheDir: t.TempDir(), BaseURL: mirror.URL}, 17, &progress)
	wantError(t, err, "SHA-256 mismatch")
	wantError(t, err, "apt install postgresql-17")
	if !strings.Contains(progress.String(), "downloading") || !strings.Contains(progress.String(), "2 MiB") {
		t.Errorf("progress was %q", progress.String())
	}
}
