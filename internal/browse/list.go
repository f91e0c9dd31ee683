package browse

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/folder"
	"countersign/internal/record"
)

// Query narrows a listing. Zero fields do not narrow.
type Query struct {
	Folder string
	Kind   string
	Status change.Status // archived records are listed only when asked for
	After  string        // the Next of the page before
	Limit  int
}

// Listed is a record without its text.
type Listed struct {
	record.Head
	Verified bool
}

// Page is one page of a listing. Next is empty on the last.
type Page struct {
	Records []Listed
	Next    string
}

// List returns records in the order of their paths.
func (r *Browser) List(ctx context.Context, view *access.View, query Query) (page Page, err error) {
	filter, err := query.filter(view)
	if err != nil {
		return page, err
	}
	var heads []record.Head
	if err := r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueList(b, view.Org.ID, filter, &heads) }); err != nil {
		return page, err
	}
	if len(heads) > query.Limit {
		heads = heads[:query.Limit]
		page.Next = string(heads[query.Limit-1].Key)
	}
	for i := range heads {
		if readable(view, &heads[i]) != nil {
			page.Records = append(page.Records, Listed{Head: heads[i], Verified: heads[i].Verified(&view.Org.Settings)})
		}
	}
	return page, nil
}

func (q *Query) filter(view *access.View) (filter record.Filter, err error) {
	if strings.Trim(q.Folder, "/ ") != "" {
		if q.Folder, err = change.ParsePath("folder", q.Folder); err != nil {
			return filter, err
		}
		filter.Folder = change.KeyOf(q.Folder)
	}
	err = cmp.Or(
		change.CheckText("kind", q.Kind, change.MaxName), change.CheckText("after", q.After, 4*change.MaxPath),
		change.Settle("status", &q.Status, []change.Status{change.Draft, change.Accepted, change.Superseded, change.Archived, change.Posted}))
	filter.Kind, filter.Status, filter.After, filter.Limit = strings.ToLower(strings.TrimSpace(q.Kind)), q.Status, change.PathKey(q.After), q.Limit+1
	if !view.Person.Administers() {
		filter.Author = view.Person.ID
	}
	if view.IsAgent() {
		filter.Visible, filter.VisibleArg = folder.VisibleSQL("r.path_key", "?"), view.Folders.Hidden(view.Org.DefaultCapability)
	}
	return filter, err
}
