package background_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"countersign/internal/background"
	"countersign/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive(t *testing.T, from <-chan string) string {
	t.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(time.Minute):
		t.Fatal("the work did not run")
		return ""
	}
}

type greeting struct {
	Text string `json:"text"`
}

func (greeting) Kind() string { return "greeting" }

func TestJobRunsQuietlyAndStopInterruptsIt(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	runner, err := background.New(t.Context(), pgtest.Open(t), slog.New(slog.NewTextHandler(&log, nil)))
	check(t, err)
	events := make(chan string, 2)
	river.AddWorker(runner.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[greeting]) error {
		events <- job.Args.Text
		<-ctx.Done()
		events <- "interrupted"
		return nil
	}))
	check(t, runner.Insert(t.Context(), greeting{"hello"}, nil))
	check(t, runner.Start(t.Context()))
	first := receive(t, events)
	check(t, runner.Stop(t.Context()))
	if second := receive(t, events); first != "hello" || second != "interrupted" || strings.Contains(log.String(), "INFO") {
		t.Errorf("got %q, %q and the log %q", first, second, log.String())
	}
}

func TestPeriodicWorkGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	runner, err := background.New(t.Context(), pgtest.Open(t), slog.New(slog.NewTextHandler(&log, nil)))
	check(t, err)
	runs := make(chan string, 100)
	runner.Every("sweep", time.Second, func(context.Context) error {
		runs <- "ran"
		return errors.New("no broom")
	})
	check(t, runner.Start(t.Context()))
	receive(t, runs)
	receive(t, runs)
	check(t, runner.Stop(t.Context()))
	if !strings.Contains(log.String(), `name=sweep error="no broom"`) {
		t.Errorf("the log is %q", log.String())
	}
}

func TestStopWithoutStart(t *testing.T) {
	t.Parallel()
	runner, err := background.New(t.Context(), pgtest.Open(t), slog.Default())
	check(t, err)
	check(t, runner.Stop(t.Context()))
}
