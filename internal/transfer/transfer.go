// Package transfer imports a directory of Markdown files as records, and exports records as such files.
// Neither way overwrites an edit that it has not seen, and neither deletes anything.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/fault"
	"countersign/internal/proposal"
	"countersign/internal/status"
	"countersign/internal/wire"
)

// workers is how many files are under way at once.
const workers = 8

// Progress hears how many files are done. It is called by one goroutine at a time.
type Progress func(done, total int)

// transfer is one run of Import or Export.
type transfer struct {
	client   *client.Client
	caller   status.Status
	root     *os.Root
	progress Progress

	files      map[change.PathKey]*file
	ignored    int
	superseded map[change.PathKey]bool        // named by the front matter of a file
	records    map[change.PathKey]wire.Listed // the record that each path names
	shadowed   []wire.Listed                  // archived records whose path names another

	mu           sync.Mutex // guards the rest, and the maps above while workers run
	state        state
	stateChanged bool
	results      map[string]Result
	done, total  int
}

// run returns a report, even with an error, once any work has started.
func run(ctx context.Context, c *client.Client, dir string, progress Progress, work func(*transfer, context.Context) error) (_ *Report, err error) {
	t := &transfer{
		client: c.Parallel(workers), progress: progress,
		files: map[change.PathKey]*file{}, records: map[change.PathKey]wire.Listed{}, results: map[string]Result{},
	}
	if t.root, err = os.OpenRoot(dir); err != nil {
		return nil, fmt.Errorf("%s: %s", dir, cause(err))
	}
	defer t.root.Close()
	if t.caller, err = client.Get[status.Status](ctx, t.client, "/api/status"); err != nil {
		return nil, err
	}
	var start errgroup.Group
	start.Go(t.loadState)
	start.Go(func() error { return t.scan(ctx) })
	start.Go(func() error { return t.list(ctx) })
	if err := start.Wait(); err != nil {
		return nil, err
	}
	t.findSuperseded()
	err = work(t, ctx)
	t.saveState()
	return t.sumUp(), err
}

// list reads every record that the caller may read, the live ones first.
func (t *transfer) list(ctx context.Context) error {
	for _, wanted := range []change.Status{"", change.Archived} {
		for after, more := "", true; more; more = after != "" {
			page, err := client.Get[wire.RecordList](ctx, t.client, fmt.Sprintf("/api/records?limit=%d&status=%s&after=%s", wire.MaxLimit, wanted, url.QueryEscape(after)))
			if err != nil {
				return err
			}
			for _, listed := range page.Items {
				t.addRecord(listed)
			}
			after = page.Next
		}
	}
	return nil
}

func (t *transfer) addRecord(listed wire.Listed) {
	key := change.KeyOf(listed.Path)
	if other, taken := t.records[key]; taken {
		if other.Status != change.Archived || other.UpdatedAt.After(listed.UpdatedAt) {
			listed, other = other, listed
		}
		t.shadowed = append(t.shadowed, other)
	}
	t.records[key] = listed
}

// supersededBy reads each name in a file's front matter as the server will: as the first of its paths that has a file or a record.
func (t *transfer) supersededBy(f *file) (keys []change.PathKey) {
	for _, name := range f.supersedes {
		for _, path := range name.Paths {
			key := change.KeyOf(path)
			if _, stored := t.records[key]; stored || t.files[key] != nil {
				keys = append(keys, key)
				break
			}
		}
	}
	return keys
}

func (t *transfer) findSuperseded() {
	t.superseded = map[change.PathKey]bool{}
	for _, f := range t.files {
		for _, key := range t.supersededBy(f) {
			t.superseded[key] = t.superseded[key] || key != f.key
		}
	}
}

// statusOf is the status that a file means. Unless it states one, that is what importing the directory would give it.
func (t *transfer) statusOf(key change.PathKey, stated change.Status) change.Status {
	if stated == "" && t.superseded[key] {
		return change.Superseded
	}
	return cmp.Or(stated, change.Draft)
}

func (t *transfer) fetch(ctx context.Context, path string) (wire.Record, error) {
	return client.Get[wire.Record](ctx, t.client, "/api/records/"+client.EscapePath(path))
}

// settle brings a path's memory up to date with its proposal, and returns that proposal if it is the caller's and still waits.
func (t *transfer) settle(ctx context.Context, key change.PathKey) (m memory, waiting *wire.Proposal, err error) {
	if m = t.recall(key); m.Proposal.IsZero() {
		return m, nil, nil
	}
	found, err := client.Get[wire.Proposal](ctx, t.client, "/api/proposals/"+m.Proposal.String())
	switch {
	case fault.Has(err, fault.CodeNotFound): // another agent's
		return m, nil, nil
	case err != nil || found.State == proposal.Pending && found.AgentID != t.caller.Agent:
		return m, nil, err
	case found.State == proposal.Pending:
		return m, &found, nil
	case found.State == proposal.Approved:
		m.Base = m.Awaited
	}
	m = memory{Base: m.Base}
	t.remember(key, m)
	return m, nil, nil
}

// each works on several paths at once. An error that is about one of them goes in the report; any other stops all.
func (t *transfer) each(ctx context.Context, keys []change.PathKey, work func(context.Context, change.PathKey) (Result, error)) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, key := range keys {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			result, err := work(ctx, key)
			if stopsAll(err) {
				return err
			}
			if err != nil {
				result = result.failed(err)
			}
			t.report(result)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.done++
			t.progress(min(t.done, t.total), t.total)
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func stopsAll(err error) bool {
	if problem, ok := fault.As(err); ok {
		return problem.Status == http.StatusUnauthorized || problem.Status >= http.StatusInternalServerError
	}
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable
}
