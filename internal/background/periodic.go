package background

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
)

// Every runs work soon after Start and then at that interval, on one of the
// servers that share the database. A failure is logged, and the next run is
// its retry. A server skips a run while its last is under way, but runs on
// two servers can overlap, so work must guard its own rows. Names are unique.
func (r *Runner) Every(name string, interval time.Duration, work func(context.Context) error) {
	var running sync.Mutex
	r.periodic.work[name] = func(ctx context.Context) error {
		// Not River's unique jobs: one left running by a killed server would block the rest for minutes.
		if !running.TryLock() {
			return nil
		}
		defer running.Unlock()
		return work(ctx)
	}
	r.client.PeriodicJobs().Add(river.NewPeriodicJob(
		river.PeriodicInterval(interval),
		func() (river.JobArgs, *river.InsertOpts) {
			return periodicJob{Name: name}, &river.InsertOpts{Queue: periodicQueue, MaxAttempts: 1}
		},
		&river.PeriodicJobOpts{RunOnStart: true},
	))
}

type periodicJob struct {
	Name string `json:"name"`
}

func (periodicJob) Kind() string { return "periodic" }

type periodicWorker struct {
	river.WorkerDefaults[periodicJob]

	work   map[string]func(context.Context) error
	logger *slog.Logger
}

func (w *periodicWorker) Work(ctx context.Context, job *river.Job[periodicJob]) error {
	work, ok := w.work[job.Args.Name]
	if !ok { // queued by another release
		return nil
	}
	if err := work(ctx); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		w.logger.ErrorContext(ctx, "periodic work failed", "name", job.Args.Name, "error", err)
	}
	return nil
}
