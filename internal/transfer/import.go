package transfer

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

// unsent stands in a base for the status of a new record whose file states one, until that has been sent.
const unsent change.Status = "unsent"

const (
	howToResolve = "; move the file aside, export, and merge the two"
	bothChanged  = "both the file and its record have changed" + howToResolve
	neverAgreed  = "a different record is already at this path" + howToResolve
	recordGone   = "its record has been deleted, moved or hidden on the server"
)

// Import sends what has changed in a directory. A change that waits in Review is a success.
func Import(ctx context.Context, c *client.Client, dir string, progress Progress) (*Report, error) {
	return run(ctx, c, dir, progress, (*transfer).importAll)
}

func (t *transfer) importAll(ctx context.Context) error {
	t.total = len(t.files)
	for _, round := range t.rounds() {
		err := t.each(ctx, round, func(ctx context.Context, key change.PathKey) (Result, error) {
			return t.importFile(ctx, t.files[key], !t.superseded[key])
		})
		if err != nil {
			return err
		}
	}
	// Superseding sets a status, so the status that such a file states goes last.
	var last []change.PathKey
	for key, f := range t.files {
		if t.superseded[key] && slices.Contains([]Outcome{Unchanged, Created, Updated}, t.results[f.name].Outcome) {
			last = append(last, key)
		}
	}
	return t.each(ctx, last, func(ctx context.Context, key change.PathKey) (Result, error) {
		return t.importFile(ctx, t.files[key], true)
	})
}

// rounds orders the files so that each comes after those that it supersedes or cancels.
func (t *transfer) rounds() (rounds [][]change.PathKey) {
	depths := map[change.PathKey]int{}
	var depthOf func(key change.PathKey) int
	depthOf = func(key change.PathKey) int {
		if _, met := depths[key]; !met && t.files[key] != nil {
			if depths[key] = 0; t.files[key].cancels {
				depths[key] = 1
			}
			for _, earlier := range t.supersededBy(t.files[key]) {
				depths[key] = max(depthOf(earlier)+1, depths[key])
			}
		}
		return depths[key]
	}
	for _, key := range slices.Sorted(maps.Keys(t.files)) {
		for depthOf(key) >= len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[depths[key]] = append(rounds[depths[key]], key)
	}
	return rounds
}

// upload is one file on its way to the server.
type upload struct {
	*transfer
	*file
	memory
	content content
	waiting *wire.Proposal
	result  Result
	sha     string // of the record, as last seen
}

func (t *transfer) importFile(ctx context.Context, f *file, withStatus bool) (_ Result, err error) {
	u := &upload{transfer: t, file: f, result: Result{File: f.name, Path: f.path, Outcome: Unchanged}}
	if f.err != nil {
		return u.result, f.err
	}
	if u.memory, u.waiting, err = t.settle(ctx, f.key); err != nil {
		return u.result, err
	}
	t.mu.Lock()
	_, exists := t.records[f.key]
	t.mu.Unlock()
	switch {
	case u.Base == f.summary && exists:
		return u.result, nil
	case u.Base == f.summary:
		return u.result.as(Skipped, recordGone), nil
	case u.Base != summary{} && !exists:
		return u.result.as(Conflict, recordGone+"; restore it there, or rename the file"), nil
	}
	if u.content, err = t.read(f.name); err != nil {
		return u.result, err
	}
	if exists {
		err = u.update(ctx, withStatus)
	} else {
		err = u.createRecord(ctx, withStatus)
	}
	return u.result, err
}

func (u *upload) createRecord(ctx context.Context, withStatus bool) error {
	c, after := &u.content, u.content.summary()
	asked := change.Change{Op: change.OpCreate, Path: u.path, Kind: c.Kind, Body: &c.body, Fields: c.Fields, Visibility: c.Visibility}
	switch {
	case c.Cancels != "":
		_, reason, _ := strings.Cut(c.body, "Reason: ")
		asked = change.Change{Op: change.OpCancel, Path: c.Cancels, To: u.path, Reason: reason}
	case c.Status == change.Posted:
		asked.Op = change.OpPost
	case c.Status != "":
		after.Status = unsent
	}
	if applied, err := u.send(ctx, asked, after, Created); !applied {
		return err
	}
	u.mu.Lock()
	u.records[u.key] = wire.Listed{Path: u.path}
	u.mu.Unlock()
	if after.Status == unsent && withStatus {
		return u.sendEach(ctx, []step{u.statusStep()})
	}
	return nil
}

// send asks for one change, which would make after the base, and reports whether it has applied.
func (u *upload) send(ctx context.Context, asked change.Change, after summary, outcome Outcome) (bool, error) {
	if u.waiting != nil && u.Awaited == after {
		u.result = u.result.as(Proposed, "it already waits in Review")
		return false, nil
	}
	if u.waiting != nil {
		asked.Replaces, u.waiting = u.waiting.ID, nil
	}
	answer, err := client.Call[change.Answer](ctx, u.client, http.MethodPost, "/api/changes", asked)
	if err != nil {
		return false, err
	}
	if answer.Status == policy.Proposed {
		u.remember(u.key, memory{Base: u.Base, Proposal: answer.ProposalID, Awaited: after})
		u.result = u.result.as(Proposed, answer.Message)
		u.result.ReviewURL = answer.ReviewURL
		return false, nil
	}
	if u.Base, u.sha = after, answer.SHA; u.result.Outcome == Unchanged {
		u.result.Outcome = outcome
	}
	u.remember(u.key, memory{Base: after})
	return true, nil
}
