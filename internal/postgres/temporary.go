package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Durability says whether a temporary cluster waits for the disk.
type Durability int

const (
	// Durable commits as a real installation does.
	Durable Durability = iota
	// Volatile never waits for the disk.
	Volatile
)

// sweeper waits for its input to close, as it does however this process ends,
// then stops what still runs in the data directory $1 and removes it, along
// with the socket's directory $2.
const sweeper = `
read -r _
pidfile="$1/postgres/postmaster.pid"
if read -r pid <"$pidfile" && kill -QUIT "$pid"; then
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		[ -e "$pidfile" ] && sleep 1
	done
fi
rm -rf "$1" "$2" || { sleep 3; rm -rf "$1" "$2"; }`

// StartTemporary starts a cluster whose processes and data are gone after
// Stop, or soon after this process is killed.
func StartTemporary(ctx context.Context, durability Durability, progress io.Writer) (*Cluster, error) {
	dir, sweep, err := sweptDataDir(context.WithoutCancel(ctx))
	if err != nil {
		return nil, fmt.Errorf("make a temporary data directory: %w", err)
	}
	c, err := start(ctx, dir, durability, progress)
	if err != nil {
		return nil, errors.Join(err, sweep())
	}
	stop := c.stop
	c.stop = sync.OnceValue(func() error { return errors.Join(stop(), sweep()) })
	return c, nil
}

func sweptDataDir(ctx context.Context) (dir dataDir, sweep func() error, err error) {
	path, err := os.MkdirTemp("", "countersign-")
	if err != nil {
		return "", nil, err
	}
	if err := os.Chmod(path, 0o711); err != nil {
		return "", nil, err
	}
	if dir, err = makeDataDir(path); err != nil {
		return "", nil, err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", sweeper, "countersign-sweeper", string(dir), dir.socketDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	return dir, func() error { return errors.Join(input.Close(), cmd.Wait()) }, cmd.Start()
}
