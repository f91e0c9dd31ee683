package postgres

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	anyMajor        = 0
	downloadedMajor = 18
)

// findBinaries returns a directory that holds initdb and postgres of that
// major version, or of a supported one for anyMajor.
func findBinaries(ctx context.Context, major int, progress io.Writer) (string, error) {
	if dir, ok := installedBinaries(ctx, major); ok {
		return dir, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	return downloadBinaries(ctx, embedded.DownloadProvider{CacheDir: cache}, major, progress)
}

func installedBinaries(ctx context.Context, major int) (string, bool) {
	for _, dir := range usualPlaces(ctx) {
		found := majorIn(ctx, dir)
		if found >= oldestMajor && (major == anyMajor || major == found) {
			return dir, true
		}
	}
	return "", false
}

func usualPlaces(ctx context.Context) []string {
	var dirs []string
	if path, err := exec.LookPath("postgres"); err == nil {
		dirs = append(dirs, filepath.Dir(path))
	}
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		"/usr/libexec/postgresql*",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
	} {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

// majorIn returns the major version of the server in dir, or 0 if it has none.
func majorIn(ctx context.Context, dir string) (major int) {
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return 0
	}
	out, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return 0
	}
	_, _ = fmt.Sscanf(string(out), "postgres (PostgreSQL) %d", &major)
	return major
}

func cacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache/countersign", nil // root's own cache is closed to the database's user
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "countersign"), err
}

func downloadBinaries(ctx context.Context, provider embedded.DownloadProvider, major int, progress io.Writer) (string, error) {
	if major == anyMajor {
		major = downloadedMajor
	}
	advice := fmt.Sprintf("Install it (Debian or Ubuntu: apt install postgresql-%[1]d; macOS: brew install postgresql@%[1]d), "+
		"or set DATABASE_URL to a database of your own", major)
	versions := map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}
	version, ok := versions[major]
	if !ok {
		return "", fmt.Errorf("the data belongs to PostgreSQL %d, which is not installed. %s", major, advice)
	}
	provider.Client = &http.Client{Transport: reportingTransport{major: major, progress: progress}, Timeout: 15 * time.Minute}
	installation, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", fmt.Errorf("PostgreSQL %d is not installed and could not be downloaded: %w\n%s", major, err, advice)
	}
	// The lease only guards against pruning, and nothing prunes this cache.
	if err := installation.Release(); err != nil {
		return "", err
	}
	if os.Geteuid() == 0 {
		err = openToAll(provider.CacheDir)
	}
	return filepath.Join(installation.Dir, "bin"), err
}

// openToAll lets every user read and run what the owner of dir can.
func openToAll(dir string) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		readAndRun := info.Mode().Perm() & 0o500
		return os.Chmod(path, info.Mode().Perm()|readAndRun>>3|readAndRun>>6)
	})
}

// reportingTransport tells progress how far each download has come.
type reportingTransport struct {
	major    int
	progress io.Writer
}

func (t reportingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response == nil { // not a redirect
		fmt.Fprintf(t.progress, "PostgreSQL %d is not installed; downloading it from %s\n", t.major, request.URL.Host)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = &reportingBody{ReadCloser: response.Body, progress: t.progress}
	}
	return response, err
}

type reportingBody struct {
	io.ReadCloser
	progress io.Writer
	read     int
}

func (b *reportingBody) Read(p []byte) (int, error) {
	const step = 2 << 20
	n, err := b.ReadCloser.Read(p)
	if (b.read+n)/step > b.read/step {
		fmt.Fprintf(b.progress, "  %d MiB\n", (b.read+n)>>20)
	}
	b.read += n
	return n, err
}
