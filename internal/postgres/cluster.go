package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"countersign/internal/pause"
)

const (
	// Recovery after a crash replays up to a gigabyte of log.
	startTimeout = 5 * time.Minute
	stopTimeout  = 2 * time.Minute
)

// Cluster is one process's use of a private PostgreSQL cluster. Processes
// that name the same data directory share it: the first starts it, and the
// last to leave stops it.
type Cluster struct {
	dir        dataDir
	durability Durability
	progress   io.Writer
	users      lockFile
	stop       func() error
}

// StartLocal starts or joins the cluster in dir, creating it if need be, and
// restarts it whenever it dies before Stop. ctx bounds only the start. Slow
// steps and restarts are reported to progress. The schema is left to Migrate.
func StartLocal(ctx context.Context, dir string, progress io.Writer) (*Cluster, error) {
	data, err := makeDataDir(dir)
	if err != nil {
		return nil, fmt.Errorf("use %s as the data directory: %w", dir, err)
	}
	return start(ctx, data, Durable, progress)
}

func start(ctx context.Context, dir dataDir, durability Durability, progress io.Writer) (*Cluster, error) {
	c := &Cluster{dir: dir, durability: durability, progress: progress}
	var err error
	if c.users, err = openLock(dir.usersLock()); err != nil {
		return nil, fmt.Errorf("use %s as the data directory: %w", dir, err)
	}
	lasting := context.WithoutCancel(ctx)
	if err := c.join(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start the database in %s: %w", dir, err), c.leave(lasting))
	}
	watching, stopWatching := context.WithCancel(lasting)
	var watcher sync.WaitGroup
	watcher.Go(func() { c.watch(watching) })
	c.stop = sync.OnceValue(func() error {
		stopWatching()
		watcher.Wait()
		return c.leave(lasting)
	})
	return c, nil
}

// URL returns the address of the cluster's database.
func (c *Cluster) URL() string { return c.DatabaseURL("postgres") }

// DatabaseURL returns the address of another database in the cluster.
func (c *Cluster) DatabaseURL(name string) string {
	host := strings.ReplaceAll(url.QueryEscape(c.dir.socketDir()), "+", "%20")
	return "postgres://countersign@/" + name + "?host=" + host + "&port=5432&sslmode=disable"
}

// Stop ends this use of the cluster, and stops the cluster unless another
// process uses it. Further calls do nothing.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) inTurn(ctx context.Context, do func() error) error {
	turn, err := openLock(c.dir.turnLock())
	if err != nil {
		return err
	}
	defer turn.release()
	if err := turn.take(ctx, syscall.LOCK_EX); err != nil {
		return err
	}
	return do()
}

func (c *Cluster) join(ctx context.Context) error {
	return c.inTurn(ctx, func() error {
		if err := c.users.take(ctx, syscall.LOCK_SH); err != nil {
			return err
		}
		return c.awaitReady(ctx)
	})
}

// awaitReady launches PostgreSQL, at most once, when none of its processes is
// left. One that outlived a killed server is simply used again.
func (c *Cluster) awaitReady(ctx context.Context) error {
	launched := false
	deadline := time.Now().Add(startTimeout)
	return pause.Until(ctx, func() (bool, error) {
		running, err := held(c.dir.runningLock())
		switch {
		case err != nil:
			return false, err
		case !running && launched:
			return false, fmt.Errorf("PostgreSQL exited; %s ends:\n%s", c.dir.log(), c.dir.lastLogLines())
		case !running:
			err := c.launch(ctx)
			launched, deadline = true, time.Now().Add(startTimeout)
			return false, err
		}
		conn, err := connect(ctx, c.URL())
		if err == nil {
			return true, conn.Close(ctx)
		}
		if time.Now().After(deadline) || errors.Is(err, syscall.EACCES) {
			return false, err
		}
		return false, nil
	})
}

func (c *Cluster) watch(ctx context.Context) {
	for pause.For(ctx, time.Second) == nil {
		if running, err := held(c.dir.runningLock()); running || err != nil {
			continue
		}
		fmt.Fprintf(c.progress, "PostgreSQL stopped unexpectedly (see %s); starting it again\n", c.dir.log())
		if err := c.join(ctx); err != nil && ctx.Err() == nil {
			fmt.Fprintln(c.progress, err)
			_ = pause.For(ctx, 10*time.Second)
		}
	}
}

func (c *Cluster) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	c.users.release()
	err := c.inTurn(ctx, func() error {
		if inUse, err := held(c.dir.usersLock()); inUse || err != nil {
			return err
		}
		if err := c.dir.shutDown(ctx); err != nil {
			return err
		}
		if c.dir.socketDir() != c.dir.cluster() {
			_ = os.Remove(c.dir.socketDir()) // an empty directory left behind does no harm
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("stop the database in %s: %w", c.dir, err)
	}
	return nil
}
