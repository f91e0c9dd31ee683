package browse

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/record"
)

// mayReadVersion holds a version to its own path and visibility as well, so that history leaks nothing.
func mayReadVersion(view *access.View, head *record.Head, v *record.Version) bool {
	return view.MayRead(change.KeyOf(v.Path), v.RestrictedTo(head))
}

// Versions lists the history of the record at a path, newest first and without text. before is 0 for the first page;
// next is the value for the page after, or 0.
func (r *Browser) Versions(ctx context.Context, credential access.Credential, path string, before, limit int) (versions []record.Version, next int, err error) {
	view, _, head, err := r.byPath(ctx, credential, path)
	if err != nil {
		return nil, 0, err
	}
	if head == nil {
		return nil, 0, fault.NotFound("record")
	}
	if before == 0 {
		before = math.MaxInt32
	}
	if err := r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueVersions(b, view.Org.ID, head.ID, before, limit, &versions) }); err != nil {
		return nil, 0, err
	}
	if n := len(versions); n > 0 && versions[n-1].Number > 1 {
		next = versions[n-1].Number
	}
	return slices.DeleteFunc(versions, func(v record.Version) bool { return !mayReadVersion(view, head, &v) }), next, nil
}

// Version returns one whole version of the record at a path.
func (r *Browser) Version(ctx context.Context, credential access.Credential, path string, number int) (*record.Version, error) {
	view, _, head, err := r.byPath(ctx, credential, path)
	if err != nil {
		return nil, err
	}
	var version *record.Version
	if head != nil {
		err = r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueVersion(b, view.Org.ID, head.ID, number, &version) })
	}
	if err == nil && (version == nil || !mayReadVersion(view, head, version)) {
		return nil, fault.NotFound("version")
	}
	return version, err
}
