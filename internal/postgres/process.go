package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"countersign/internal/pause"
)

// command prepares one of PostgreSQL's programs to work on the data in dir,
// and returns the name by which the program knows dir. Close cmd.ExtraFiles[0]
// once it has started.
func (o owner) command(ctx context.Context, program, dir string) (cmd *exec.Cmd, seenAs string, err error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, "", err
	}
	seenAs = dir
	cmd = exec.CommandContext(ctx, program)
	// In a session of its own, Ctrl-C does not stop the database under a server that is draining.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(o.uid), Gid: uint32(o.gid)}
		if runtime.GOOS == "linux" {
			// The open directory is usable even below one, such as /root, that o cannot enter.
			seenAs = "/proc/self/fd/3"
		}
	}
	cmd.Args = append(cmd.Args, "-D", seenAs)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
	cmd.ExtraFiles = []*os.File{handle}
	return cmd, seenAs, nil
}

// initialise creates the cluster under another name first, so that an
// interrupted attempt is never taken for data.
func (c *Cluster) initialise(ctx context.Context, binaries string, o owner) error {
	staging := c.dir.cluster() + ".new"
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := o.makePrivateDir(staging); err != nil {
		return err
	}
	cmd, _, err := o.command(ctx, filepath.Join(binaries, "initdb"), staging)
	if err != nil {
		return err
	}
	defer cmd.ExtraFiles[0].Close()
	// Search folds the case of accented letters only under a Unicode locale.
	letters := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		letters = "en_US.UTF-8"
	}
	cmd.Args = append(cmd.Args, "--username=countersign", "--auth-local=trust", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C", "--lc-ctype="+letters, "--data-checksums")
	if c.durability == Volatile {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb, run as user %d: %w\n%s", o.uid, err, out)
	}
	if err := os.Rename(staging, c.dir.cluster()); err != nil {
		return err
	}
	parent, err := os.Open(string(c.dir))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// launch starts PostgreSQL, creating its data first if there is none. The
// caller holds the turn and has seen that nothing runs.
func (c *Cluster) launch(ctx context.Context) error {
	o, err := c.dir.owner()
	if err != nil {
		return err
	}
	major, err := c.dir.major()
	if err != nil {
		return err
	}
	binaries, err := findBinaries(ctx, major, c.progress)
	if err != nil {
		return err
	}
	if major == anyMajor {
		if err := c.initialise(ctx, binaries, o); err != nil {
			return err
		}
	}
	if err := o.makePrivateDir(c.dir.socketDir()); err != nil {
		return err
	}
	if err := c.dir.clearAfterKill(); err != nil {
		return err
	}
	return c.spawn(ctx, binaries, o)
}

func (c *Cluster) spawn(ctx context.Context, binaries string, o owner) error {
	running, err := openLock(c.dir.runningLock())
	if err != nil {
		return err
	}
	defer running.Close() // not release: PostgreSQL keeps the lock
	if err := running.take(ctx, syscall.LOCK_EX); err != nil {
		return err
	}
	log, err := os.OpenFile(c.dir.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, seenAs, err := o.command(context.WithoutCancel(ctx), filepath.Join(binaries, "postgres"), c.dir.cluster())
	if err != nil {
		return err
	}
	defer cmd.ExtraFiles[0].Close()
	socketDir := c.dir.socketDir()
	if socketDir == c.dir.cluster() {
		socketDir = seenAs
	}
	cmd.Args = append(cmd.Args, "--listen_addresses=", "--port=5432",
		`--unix_socket_directories="`+socketDir+`"`, "--unix_socket_permissions=0700",
		"--max_connections=400", "--log_checkpoints=off",
		"--log_error_verbosity=terse") // an error's detail would copy records into the log
	if c.durability == Volatile {
		cmd.Args = append(cmd.Args, "--fsync=off", "--full_page_writes=off")
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = append(cmd.ExtraFiles, running.File)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("run PostgreSQL as user %d: %w", o.uid, err)
	}
	go func() { _ = cmd.Wait() }() // the running lock tells of its end, and the log of the cause
	if err := running.Truncate(0); err != nil {
		return err
	}
	_, err = fmt.Fprintln(running, cmd.Process.Pid)
	return err
}

// clearAfterKill removes the pid files of our last launch, which is known to
// be over. PostgreSQL would refuse to start if another process had that id by
// now. Those of a PostgreSQL started by hand stay, and do make it refuse.
func (d dataDir) clearAfterKill() error {
	last, _ := firstNumber(d.runningLock()) // empty before the first launch
	for _, path := range []string{filepath.Join(d.cluster(), "postmaster.pid"), filepath.Join(d.socketDir(), socketName+".lock")} {
		if pid, err := firstNumber(path); err == nil && pid == last {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// shutDown ends PostgreSQL's sessions and waits for it to save and exit.
func (d dataDir) shutDown(ctx context.Context) error {
	if running, err := held(d.runningLock()); err != nil || !running {
		return err
	}
	pid, err := firstNumber(d.runningLock())
	if err != nil { // its starter was killed before noting it
		pid, err = firstNumber(filepath.Join(d.cluster(), "postmaster.pid"))
	}
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return pause.Until(ctx, func() (bool, error) {
		running, err := held(d.runningLock())
		return !running, err
	})
}

// lastLogLines returns the end of PostgreSQL's log, for an error message.
func (d dataDir) lastLogLines() string {
	content, err := os.ReadFile(d.log())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}
