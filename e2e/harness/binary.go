// Package harness runs the real countersign binary on real PostgreSQL, and calls it as its users do.
// A test package calls harness.Main from TestMain, and harness.Start in each test.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"countersign/internal/postgres/pgtest"
)

// Main runs a package's tests.
func Main(m *testing.M) { pgtest.Main(m) }

// Root is the repository's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// build makes the binary, with the race detector if the tests have it. Test packages share the file.
var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(Root(), "bin", "test", fmt.Sprintf("countersign-race-%t", raceDetector))
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	command := exec.CommandContext(context.Background(), "go", "build", fmt.Sprintf("-race=%t", raceDetector), "-o", binary, "./cmd/countersign")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	// Go caches a test's result by the files that it opened, and the binary is an input like any other.
	_, err = os.Stat(binary)
	return binary, err
})

// Binary returns the path of the countersign binary.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary, err := build()
	if err != nil {
		tb.Fatalf("build countersign: %v", err)
	}
	return binary
}

// Command prepares a run of countersign that inherits none of its settings from the environment. env is NAME=value pairs.
func Command(tb testing.TB, env []string, args ...string) *exec.Cmd {
	tb.Helper()
	command := exec.CommandContext(context.Background(), Binary(tb), args...)
	for _, pair := range os.Environ() {
		if !strings.HasPrefix(pair, "COUNTERSIGN_") && !strings.HasPrefix(pair, "DATABASE_URL=") {
			command.Env = append(command.Env, pair)
		}
	}
	command.Env = append(append(command.Env, "GORACE=atexit_sleep_ms=0"), env...)
	return command
}

// Output is what a finished command left.
type Output struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs countersign to its end.
func Run(tb testing.TB, env []string, args ...string) Output {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	command := Command(tb, env, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		tb.Fatalf("run countersign: %v", err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Exit: command.ProcessState.ExitCode()}
}

// TempFile writes a file for a command to read, and returns its path.
func TempFile(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
