package transfer

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json"

	"countersign/internal/change"
	"countersign/internal/id"
)

const stateFile = ".countersign.json"

// state is what a directory remembers of earlier transfers, for each org. It holds no text and no token.
type state map[id.Org]map[change.PathKey]memory

// memory tells an edit of a file from an edit of its record.
type memory struct {
	// Base is the file as it was when it last agreed with the record.
	Base summary `json:"base,omitzero"`
	// Proposal waits in Review, and Awaited becomes the base once it is approved.
	Proposal id.Proposal `json:"proposal_id,omitzero"`
	Awaited  summary     `json:"awaited,omitzero"`
}

func (t *transfer) loadState() error {
	data, err := t.root.ReadFile(stateFile)
	if err == nil {
		err = json.Unmarshal(data, &t.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be read; once it is deleted, each file that differs from its record counts as a conflict: %w", stateFile, err)
	}
	if t.state == nil {
		t.state = state{}
	}
	if t.state[t.caller.Org] == nil {
		t.state[t.caller.Org] = map[change.PathKey]memory{}
	}
	return nil
}

// saveState fails softly, since a directory to import may be read-only, and without the state nothing is overwritten.
func (t *transfer) saveState() {
	if !t.stateChanged {
		return
	}
	if err := t.replace(stateFile, string(change.Encode(t.state))+"\n", 0o600); err != nil {
		t.report(Result{File: stateFile, Outcome: Skipped, Detail: "it could not be saved, so later edits will count as conflicts: " + cause(err)})
	}
}

func (t *transfer) recall(key change.PathKey) memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state[t.caller.Org][key]
}

func (t *transfer) remember(key change.PathKey, m memory) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.state[t.caller.Org]; known[key] != m {
		known[key], t.stateChanged = m, true
	}
}
