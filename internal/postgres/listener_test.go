package postgres_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"countersign/internal/postgres"
	"countersign/internal/postgres/pgtest"
)

func awaitWake(t *testing.T, wakes ...<-chan struct{}) {
	t.Helper()
	for _, wake := range wakes {
		select {
		case <-wake:
		case <-time.After(time.Minute):
			t.Fatal("not woken")
		}
	}
}

func TestListenerWakesItsSubscribersAndSurvivesADisconnection(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	listener := postgres.NewListener(url, "Decided", "other")
	first, _ := listener.Subscribe("Decided", "a")
	cancelled, cancel := listener.Subscribe("Decided", "a")
	otherPayload, _ := listener.Subscribe("Decided", "b")
	otherChannel, _ := listener.Subscribe("other", "a")
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { listener.Run(ctx) })
	defer running.Wait()
	defer stop()
	awaitWake(t, first, cancelled, otherPayload, otherChannel)

	cancel()
	run(t, url, `SELECT pg_notify('Decided', 'a'), pg_notify('other', 'a')`)
	awaitWake(t, first, otherChannel)
	if len(cancelled)+len(otherPayload) > 0 {
		t.Error("the wrong subscriber was woken")
	}

	run(t, url, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'countersign'`)
	awaitWake(t, first, otherPayload, otherChannel)
	run(t, url, `SELECT pg_notify('Decided', 'b')`)
	awaitWake(t, otherPayload)
}
