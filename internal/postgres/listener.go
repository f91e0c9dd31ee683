package postgres

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/pause"
)

// A connection that has been silent for this long is asked whether it is still there.
const silenceLimit = 30 * time.Second

// Listener turns NOTIFY into wake-ups, on one connection for all waiters.
type Listener struct {
	url      string
	channels []string

	mu          sync.Mutex
	subscribers map[topic]map[chan struct{}]struct{}
}

type topic struct{ channel, payload string }

// NewListener returns a listener for those channels. It connects in Run.
func NewListener(url string, channels ...string) *Listener {
	return &Listener{url: url, channels: channels, subscribers: map[topic]map[chan struct{}]struct{}{}}
}

// Subscribe wakes the caller after each notification with that channel and
// payload, and whenever one may have been missed. Wake-ups coalesce and prove
// nothing: subscribe first, then read the state, and read it again on each.
func (l *Listener) Subscribe(channel, payload string) (wake <-chan struct{}, cancel func()) {
	key, signal := topic{channel, payload}, make(chan struct{}, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.subscribers[key] == nil {
		l.subscribers[key] = map[chan struct{}]struct{}{}
	}
	l.subscribers[key][signal] = struct{}{}
	return signal, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.subscribers[key], signal)
		if len(l.subscribers[key]) == 0 {
			delete(l.subscribers, key)
		}
	}
}

// Subscribers counts the subscriptions, not yet cancelled, whose payload is wanted.
func (l *Listener) Subscribers(wanted func(payload string) bool) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for topic, signals := range l.subscribers {
		if wanted(topic.payload) {
			n += len(signals)
		}
	}
	return n
}

// Run listens, and reconnects as often as it takes, until ctx ends.
func (l *Listener) Run(ctx context.Context) {
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	for delay := shortest; ; delay = min(2*delay, longest) {
		began := time.Now()
		err := l.listen(ctx)
		if time.Since(began) > longest {
			delay = shortest
		}
		if pause.For(ctx, delay) != nil {
			return
		}
		slog.WarnContext(ctx, "reconnecting to the database for notifications", "error", err)
	}
}

func (l *Listener) listen(ctx context.Context) error {
	conn, err := connect(ctx, l.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, channel := range l.channels {
		if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
			return err
		}
	}
	l.wakeAll()
	for {
		if err := l.relayOne(ctx, conn); err != nil {
			return err
		}
	}
}

func (l *Listener) relayOne(ctx context.Context, conn *pgx.Conn) error {
	waiting, stopWaiting := context.WithTimeout(ctx, silenceLimit)
	defer stopWaiting()
	notification, err := conn.WaitForNotification(waiting)
	if notification != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		wake(l.subscribers[topic{notification.Channel, notification.Payload}])
		return nil
	}
	if ctx.Err() != nil || !pgconn.Timeout(err) {
		return err
	}
	return pingWithin(ctx, conn, connectTimeout)
}

func (l *Listener) wakeAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, signals := range l.subscribers {
		wake(signals)
	}
}

func wake(signals map[chan struct{}]struct{}) {
	for signal := range signals {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
