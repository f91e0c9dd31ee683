package postgres

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const (
	socketName = ".s.PGSQL.5432"
	// macOS allows 103 bytes, Linux 107.
	longestSocketPath = 103
)

// DefaultDataDir returns where the private cluster lives unless told otherwise.
func DefaultDataDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/countersign", nil
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "countersign"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for the data (pass --data-dir): %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "countersign"), nil
	}
	return filepath.Join(home, ".local", "share", "countersign"), nil
}

// HasLocal reports whether a private cluster may be in dir: only false is certain.
func HasLocal(dir string) bool {
	_, err := os.Stat(dataDir(dir).cluster())
	return !errors.Is(err, fs.ErrNotExist)
}

// dataDir is an absolute path without symbolic links, so that every process
// derives the same socket from it.
type dataDir string

func makeDataDir(path string) (dataDir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// Others may pass through, as the database's user must; all inside is private.
	if err := os.MkdirAll(path, 0o711); err != nil {
		return "", err
	}
	path, err = filepath.EvalSymlinks(path)
	return dataDir(path), err
}

func (d dataDir) cluster() string { return filepath.Join(string(d), "postgres") }
func (d dataDir) log() string     { return filepath.Join(string(d), "postgres.log") }

// turnLock is held while the cluster is started, joined, left or stopped.
func (d dataDir) turnLock() string { return filepath.Join(string(d), "turn.lock") }

// usersLock is shared by every process that uses the cluster.
func (d dataDir) usersLock() string { return filepath.Join(string(d), "users.lock") }

// runningLock is inherited by all of PostgreSQL's processes, and names the first.
func (d dataDir) runningLock() string { return filepath.Join(string(d), "running.lock") }

// socketDir is the cluster's own directory if a socket's address can name it.
func (d dataDir) socketDir() string {
	if len(filepath.Join(d.cluster(), socketName)) <= longestSocketPath && !strings.ContainsAny(string(d), `,"`) {
		return d.cluster()
	}
	digest := sha256.Sum256([]byte(d))
	return fmt.Sprintf("/tmp/countersign-%x", digest[:12])
}

// major returns the version that wrote the data, or anyMajor if there is none yet.
func (d dataDir) major() (int, error) {
	major, err := firstNumber(filepath.Join(d.cluster(), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return anyMajor, nil
	}
	return major, err
}

func firstNumber(path string) (int, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(string(content), "\n")
	number, err := strconv.Atoi(line)
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	return number, nil
}

// owner is the user that PostgreSQL runs as.
type owner struct{ uid, gid int }

// owner is this user, except that PostgreSQL will not run as root.
func (d dataDir) owner() (owner, error) {
	if os.Geteuid() != 0 {
		return owner{os.Geteuid(), os.Getegid()}, nil
	}
	if info, err := os.Stat(d.cluster()); err == nil && ownerOf(info).uid != 0 {
		return ownerOf(info), nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(account.Uid)
			gid, gidErr := strconv.Atoi(account.Gid)
			return owner{uid, gid}, errors.Join(uidErr, gidErr)
		}
	}
	return owner{}, errors.New(`PostgreSQL will not run as root, and there is no user "postgres" or "nobody": run Countersign as another user`)
}

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*syscall.Stat_t) //nolint:errcheck // always so on Linux and macOS
	return owner{int(stat.Uid), int(stat.Gid)}
}

// makePrivateDir makes a directory that only o can enter, or checks that it is one.
func (o owner) makePrivateDir(path string) error {
	err := os.Mkdir(path, 0o700)
	if err == nil {
		return os.Lchown(path, o.uid, o.gid)
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() || ownerOf(info).uid != o.uid || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must be a directory of user %d with mode 0700", path, o.uid)
	}
	return nil
}
