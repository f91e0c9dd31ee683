package browse

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/record"
)

// mayRead holds a version to its own path and visibility as well, so that history leaks nothing.
func (o *Opened) mayRead(v *record.Version) bool {
	return o.View.MayRead(change.KeyOf(v.Path), v.RestrictedTo(&o.Head))
}

// Versions lists a record's history, newest first and without text. before is 0 for the first page;
// next is the value for the page after, or 0.
func (r *Browser) Versions(ctx context.Context, o *Opened, before, limit int) (versions []record.Version, next int, err error) {
	if before == 0 {
		before = o.Version + 1
	}
	if err := r.reader.Send(ctx, o.View, func(b *pgx.Batch) { record.QueueVersions(b, o.View.Org.ID, o.ID, before, limit, &versions) }); err != nil {
		return nil, 0, err
	}
	if n := len(versions); n > 0 && versions[n-1].Number > 1 {
		next = versions[n-1].Number
	}
	return slices.DeleteFunc(versions, func(v record.Version) bool { return !o.mayRead(&v) }), next, nil
}

// Version returns one whole version of a record.
func (r *Browser) Version(ctx context.Context, o *Opened, number int) (*record.Version, error) {
	var version *record.Version
	if err := r.reader.Send(ctx, o.View, func(b *pgx.Batch) { record.QueueVersion(b, o.View.Org.ID, o.ID, number, &version) }); err != nil {
		return nil, err
	}
	if version == nil || !o.mayRead(version) {
		return nil, fault.NotFound("version")
	}
	return version, nil
}

// Changes shows what a version changed. If the caller may not read the one before, it shows the version whole.
func (r *Browser) Changes(ctx context.Context, o *Opened, version *record.Version) (change.Preview, error) {
	earlier, err := r.Version(ctx, o, version.Number-1)
	if err != nil && !fault.Has(err, fault.CodeNotFound) {
		return change.Preview{}, err
	}
	before, after, says := (*change.Document)(nil), &version.Document, ""
	switch {
	case version.Deleted:
		before, after, says = after, nil, "Deleted."
	case earlier != nil && earlier.Deleted:
		says = "Brought back."
	case earlier != nil:
		before = &earlier.Document
	case version.Number > 1:
		says = "The version before this one is restricted, so this one is shown whole."
	}
	section, warnings := record.Compare(before, after, false)
	section.Says = says
	return change.Preview{Warnings: warnings, Sections: []change.Section{section}}, nil
}
