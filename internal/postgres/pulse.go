package postgres

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/pause"
)

const (
	pingInterval = time.Second
	// The database is frozen after this long without a word. It is counted in steps,
	// so that a stall of this process is not held against it.
	frozenAfter = 4 * time.Second
	silenceStep = frozenAfter / 16
)

var errFrozen = errors.New("the database has not answered for " + frozenAfter.String())

// pulse tells a frozen database from a slow statement, which a timeout on the statement cannot.
// It pings on a connection of its own. While neither that nor any pool hears anything,
// it closes the pools' connections and lets them open none, so that their callers fail at once.
type pulse struct {
	heard  atomic.Bool
	frozen atomic.Bool

	mu    sync.Mutex
	conns map[net.Conn]struct{}

	stop func()
}

func startPulse(ctx context.Context, url string) *pulse {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	p := &pulse{conns: map[net.Conn]struct{}{}, stop: func() { cancel(); loops.Wait() }}
	loops.Go(func() { p.judge(ctx) })
	loops.Go(func() {
		for ctx.Err() == nil {
			if err := p.ping(ctx, url); !pgconn.Timeout(err) {
				p.heard.Store(true) // a refusal is an answer, and the pools get theirs as quickly
			}
			_ = pause.For(ctx, pingInterval)
		}
	})
	return p
}

// ping goes on until its connection fails.
func (p *pulse) ping(ctx context.Context, url string) error {
	conn, err := connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for err == nil {
		if err = pingWithin(ctx, conn, frozenAfter); err == nil {
			p.heard.Store(true)
			err = pause.For(ctx, pingInterval)
		}
	}
	return err
}

func pingWithin(ctx context.Context, conn *pgx.Conn, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return conn.Ping(ctx)
}

func (p *pulse) judge(ctx context.Context) {
	for silence := time.Duration(0); pause.For(ctx, silenceStep) == nil; {
		if silence += silenceStep; p.heard.Swap(false) {
			silence = 0
		}
		frozen := silence >= frozenAfter
		switch was := p.frozen.Swap(frozen); {
		case frozen && !was:
			slog.WarnContext(ctx, errFrozen.Error()+"; requests get 503 until it does")
			p.closeAll()
		case was && !frozen:
			slog.WarnContext(ctx, "the database is no longer silent")
		}
	}
}

func (p *pulse) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		_ = conn.Close() // its user gets errFrozen
	}
	clear(p.conns)
}

// watching puts the connections that dial makes under the pulse.
func (p *pulse) watching(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if p.frozen.Load() {
			return nil, errFrozen
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.frozen.Load() { // closeAll may be over
			return nil, errors.Join(errFrozen, conn.Close())
		}
		p.conns[conn] = struct{}{}
		return watchedConn{conn, p}, nil
	}
}

type watchedConn struct {
	net.Conn
	pulse *pulse
}

func (c watchedConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if n > 0 && !c.pulse.heard.Load() { // only reading it keeps the cores from contending
		c.pulse.heard.Store(true)
	}
	if err != nil && c.pulse.frozen.Load() {
		err = errFrozen
	}
	return n, err
}

func (c watchedConn) Close() error {
	c.pulse.mu.Lock()
	delete(c.pulse.conns, c.Conn)
	c.pulse.mu.Unlock()
	return c.Conn.Close()
}
