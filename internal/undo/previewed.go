package undo

import (
	"context"
	"slices"
	"strings"
	"time"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
)

// Previewed is Connection for exactly the changes that the preview with this digest would undo. Later ones stay, and
// are counted. If that preview no longer holds for the changes that it saw, nothing is undone.
func (u *Undoer) Previewed(ctx context.Context, credential access.Credential, connectionID id.Connection, since time.Time, digest string) (Report, error) {
	planned, err := u.Preview(ctx, credential, connectionID, since)
	if err != nil {
		return Report{}, err
	}
	named, _, _ := strings.Cut(digest, ".")
	newest, _ := id.Parse[id.Event](named) // with none, every change is a later one
	isLater := func(item Item) bool { return item.Change.Compare(newest) > 0 }
	all := len(planned.Undone) + len(planned.Skipped)
	planned.Undone, planned.Skipped = slices.DeleteFunc(planned.Undone, isLater), slices.DeleteFunc(planned.Skipped, isLater)
	if digestOf(newest, planned.Undone) != digest {
		return Report{}, fault.Conflict(gate.CodeStaleDigest, "Some of these records have changed since the preview, so nothing was undone. Check the new preview.")
	}
	planned.Digest, planned.Later = digest, all-len(planned.Undone)-len(planned.Skipped)
	return u.carryOut(ctx, credential, planned)
}

// digestOf names the newest change that a preview saw, and covers those that it would undo.
func digestOf(newest id.Event, undone []Item) string {
	changes := make([]string, len(undone))
	for i, item := range undone {
		changes[i] = string(item.Change[:])
	}
	return newest.String() + "." + change.Digest(changes...)
}
