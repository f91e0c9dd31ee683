package seal

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/id"
)

const maxLine = 16 << 20

// BrokenError says where an export first departs from what was sealed.
type BrokenError struct {
	Position int64    `json:"position"`
	Event    id.Event `json:"event_id,omitzero"`
	Problem  string   `json:"problem"`
}

func (e *BrokenError) Error() string {
	if e.Event.IsZero() {
		return fmt.Sprintf("event %d %s", e.Position, e.Problem)
	}
	return fmt.Sprintf("event %d (%s) %s", e.Position, e.Event, e.Problem)
}

// verification is a walk through an export.
type verification struct {
	saved   *Checkpoint
	tree    tree
	vouched int64    // how many events a checkpoint has covered so far
	next    id.Event // the first after those
}

// Verify checks an export against a saved checkpoint, with no server and in constant memory. Events that came after
// the checkpoint must be covered by a later one with the same key. It returns the number of events, or a *BrokenError.
func Verify(export io.Reader, saved *Checkpoint) (events int64, err error) {
	v := verification{saved: saved}
	lines := bufio.NewScanner(export)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := v.take(line); err != nil {
				return 0, err
			}
		}
	}
	switch size := v.tree.size; {
	case lines.Err() != nil:
		return 0, fmt.Errorf("read event %d of the export: %w", size+1, lines.Err())
	case size < saved.Size:
		return 0, &BrokenError{Position: size + 1, Problem: fmt.Sprintf("is missing: the trail is cut short of the checkpoint's %d events", saved.Size)}
	case v.vouched < size:
		return 0, v.unvouched("and those after it are signed by no checkpoint with the saved one's key: the export is cut short, was added to, or the server's key changed")
	}
	return v.tree.size, nil
}

func (v *verification) take(line []byte) error {
	var l leaf
	var named struct {
		Org id.Org   `json:"org_id"`
		ID  id.Event `json:"id"`
	}
	position := v.tree.size + 1
	if json.Unmarshal(line, &l, json.RejectUnknownMembers(true)) != nil || json.Unmarshal(l.Event, &named) != nil {
		return &BrokenError{Position: position, Problem: "cannot be read: it is not a whole line of countersign audit export"}
	}
	switch {
	case l.Position != position:
		return &BrokenError{Position: position, Problem: fmt.Sprintf("was removed or reordered: event %d is in its place", l.Position)}
	case l.Event.Kind() == 'n':
		return &BrokenError{Position: position, Problem: "was removed from the database after it was sealed"}
	case tlog.RecordHash(l.Event) != l.Hash:
		return &BrokenError{position, named.ID, "was edited or reordered: it is not what was sealed at this place"}
	case named.Org != v.saved.Org:
		return &BrokenError{position, named.ID, "belongs to another org than the checkpoint"}
	}
	if v.tree.size == v.vouched {
		v.next = named.ID
	}
	v.tree.add(l.Hash)
	if l.Checkpoint != "" {
		own, err := openCheckpoint(l.Checkpoint)
		if err != nil {
			return &BrokenError{position, named.ID, "carries a bad checkpoint: " + err.Error()}
		}
		if own.Key == v.saved.Key {
			if err := v.meet(own); err != nil {
				return err
			}
		}
	}
	if position != v.saved.Size {
		return nil
	}
	if v.vouched == position && v.tree.root() != v.saved.root {
		return &BrokenError{Position: 1, Problem: fmt.Sprintf("or another up to event %d is not what the saved checkpoint covers: the trail was rewritten and sealed again", position)}
	}
	return v.meet(v.saved)
}

// meet holds the events so far to a checkpoint. It catches whoever altered an event and its hash to match.
func (v *verification) meet(c *Checkpoint) error {
	switch size := v.tree.size; {
	case c.Size == size && c.root == v.tree.root():
		v.vouched = size
		return nil
	case size == v.vouched+1:
		return v.unvouched("is not what the checkpoint covers")
	default:
		return v.unvouched(fmt.Sprintf("or another up to event %d is not what the checkpoint covers", size))
	}
}

func (v *verification) unvouched(problem string) error {
	return &BrokenError{v.vouched + 1, v.next, problem}
}
