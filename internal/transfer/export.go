package transfer

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/record"
	"countersign/internal/wire"
)

// Export writes every record that the caller may read to a directory, which it creates if need be.
func Export(ctx context.Context, c *client.Client, dir string, progress Progress) (*Report, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("%s: %s", dir, cause(err))
	}
	return run(ctx, c, dir, progress, (*transfer).exportAll)
}

func (t *transfer) exportAll(ctx context.Context) error {
	t.reportLeftOut()
	paths := map[id.Record]string{}
	for _, listed := range t.records {
		paths[listed.ID] = listed.Path
	}
	export := func(ctx context.Context, key change.PathKey) (Result, error) { return t.exportRecord(ctx, key, paths) }
	t.total = len(t.records)
	if err := t.each(ctx, slices.Sorted(maps.Keys(t.records)), export); err != nil {
		return err
	}
	// What was just written may supersede other files, and so change which status those have to state.
	before := t.superseded
	t.findSuperseded()
	var again []change.PathKey
	for key := range t.records {
		if before[key] != t.superseded[key] {
			again = append(again, key)
		}
	}
	return t.each(ctx, again, export)
}

// reportLeftOut names the records that get no file, and the files whose record has gone.
func (t *transfer) reportLeftOut() {
	for _, listed := range t.shadowed {
		t.report(Result{File: listed.Path + " (" + listed.ID.String() + ")", Path: listed.Path}.as(Skipped, "it is archived, and a later record has its path"))
	}
	for key, f := range t.files {
		if _, exists := t.records[key]; !exists && t.recall(key).Base != (summary{}) {
			t.report(Result{File: f.name, Path: f.path}.as(Skipped, recordGone))
		}
	}
}

func (t *transfer) exportRecord(ctx context.Context, key change.PathKey, paths map[id.Record]string) (Result, error) {
	listed := t.records[key]
	t.mu.Lock()
	f := t.files[key]
	t.mu.Unlock()
	result := Result{File: fileName(listed.Path), Path: listed.Path, Outcome: Unchanged}
	if f != nil {
		if result.File = f.name; f.err != nil {
			return result, f.err
		}
		if local, err := t.read(f.name); err == nil && !f.exported && t.isCurrent(key, local, &listed) {
			t.agreeOn(key, local)
			return result, nil
		}
	}
	m, _, err := t.settle(ctx, key)
	if err != nil {
		return result, err
	}
	stored, err := t.fetch(ctx, listed.Path)
	if err != nil {
		return result, err
	}
	remote := t.fileContent(key, &stored, result.File)
	remote.Cancels = paths[stored.Cancels]
	mode := fs.FileMode(0o644)
	if remote.Visibility != policy.Open {
		mode = 0o600
	}
	if f == nil {
		result.Outcome, err = Created, t.create(result.File, remote.render(), mode)
	} else {
		// Read again, so that an edit saved during the call above is seen.
		if local, err := t.read(f.name); err != nil || local.summary() != m.Base {
			return keep(result, m.Base, remote.summary()), err
		}
		result.Outcome, err = Updated, t.replace(f.name, remote.render(), mode)
	}
	if err == nil {
		t.mu.Lock()
		t.files[key] = &file{name: result.File, path: listed.Path, key: key, supersedes: record.Supersedes(listed.Path, remote.body), exported: true}
		t.mu.Unlock()
		t.agreeOn(key, remote)
	}
	return result, err
}

// keep says why a file that has been edited is left as it is.
func keep(result Result, base, remote summary) Result {
	switch base {
	case summary{}:
		return result.as(Conflict, "a different file is already here"+howToResolve)
	case remote:
		return result.as(Skipped, "it has been edited here; import sends the edit")
	default:
		return result.as(Conflict, bothChanged)
	}
}

// isCurrent compares a file with a record by its sha, so the record need not be fetched.
func (t *transfer) isCurrent(key change.PathKey, c content, listed *wire.Listed) bool {
	document := change.Document{Path: listed.Path, Kind: c.Kind, Body: c.body, Fields: c.Fields, Status: t.statusOf(key, c.Status), Visibility: c.Visibility}
	return document.SHA() == listed.SHA
}

// fileContent leaves out of a record what goes without saying in a file of this name.
func (t *transfer) fileContent(key change.PathKey, record *wire.Record, name string) content {
	c := contentOf(record)
	if c.Status == t.statusOf(key, "") {
		c.Status = ""
	}
	spelled, _ := recordPath(name)
	if path, _ := change.ParsePath("path", spelled); change.KeyOf(path) != key {
		c.Path = record.Path
	}
	return c
}

func (t *transfer) agreeOn(key change.PathKey, c content) {
	m := t.recall(key)
	m.Base = c.summary()
	t.remember(key, m)
}
