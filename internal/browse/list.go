package browse

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/fulltext"
	"countersign/internal/id"
	"countersign/internal/postgres"
	"countersign/internal/record"
)

// maxSearch is the longest text to search for, in bytes.
const maxSearch = 1000

// Statuses lists what a listing can ask for.
var Statuses = []change.Status{change.Draft, change.Accepted, change.Superseded, change.Posted, change.Archived}

// Query narrows a listing. Zero fields do not narrow.
type Query struct {
	Text    string // words to search for
	Folder  string
	Kind    string
	Status  change.Status // archived records are listed only when asked for
	Deleted bool          // the deleted records, in place of the rest
	After   string        // the Next of the page before
	Limit   int
}

// Listed is a record without its text.
type Listed struct {
	record.Head
	Verified bool
	Excerpt  fulltext.Excerpt // in a search
}

// Page is one page of a listing. Next is empty on the last.
type Page struct {
	Folders []string // the paths of the folders that Contents found
	Records []Listed
	Next    string
	// Indexing means that a search may have missed records, because they are not indexed yet.
	Indexing bool
}

// List returns records in the order of their paths, or searches them if the query has text.
func (r *Browser) List(ctx context.Context, view *access.View, query Query) (Page, error) {
	filter, err := query.filter(view)
	if err != nil {
		return Page{}, err
	}
	if strings.TrimSpace(query.Text) != "" {
		return r.search(ctx, view, filter, fulltext.Parse(query.Text))
	}
	var found []record.Found
	err = r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueList(b, view.Org.ID, filter, &found) })
	return pageOf(view, found, query.Limit), err
}

func (r *Browser) search(ctx context.Context, view *access.View, filter record.Filter, words fulltext.Query) (Page, error) {
	if len(words) == 0 {
		return Page{}, nil
	}
	indexing, err := r.catchUp(ctx, view, filter)
	if err != nil {
		return Page{}, err
	}
	var found []record.Found
	if err := r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueSearch(b, view.Org.ID, filter, words, &found) }); err != nil {
		return Page{}, err
	}
	page, excerpts := pageOf(view, found, filter.Limit-1), map[id.Record]fulltext.Excerpt{}
	err = r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueExcerpts(b, found, words, excerpts) })
	for i := range page.Records {
		page.Records[i].Excerpt = excerpts[page.Records[i].ID]
	}
	page.Indexing = indexing
	return page, err
}

// Contents returns the live records and the folders that are directly in a folder. A folder that holds nothing
// which the caller may read is not there.
func (r *Browser) Contents(ctx context.Context, view *access.View, path, after string, limit int) (Page, error) {
	filter, err := (&Query{Folder: path, After: after, Limit: limit}).filter(view)
	if err != nil {
		return Page{}, err
	}
	var found []record.Found
	err = r.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueContents(b, view.Org.ID, filter, &found) })
	all := pageOf(view, found, limit)
	page, depth := Page{Next: all.Next}, 1
	if filter.Folder != "" {
		depth = strings.Count(string(filter.Folder), "/") + 2
	}
	for _, listed := range all.Records {
		if segments := strings.Split(listed.Path, "/"); len(segments) > depth {
			page.Folders = append(page.Folders, strings.Join(segments[:depth], "/"))
		} else {
			page.Records = append(page.Records, listed)
		}
	}
	return page, err
}

func pageOf(view *access.View, found []record.Found, limit int) (page Page) {
	if len(found) > limit {
		found = found[:limit]
		page.Next = base64.RawURLEncoding.EncodeToString(change.Encode(found[limit-1].Position))
	}
	for i := range found {
		if head := readable(view, &found[i].Head); head != nil {
			page.Records = append(page.Records, Listed{Head: *head, Verified: head.Verified(&view.Org.Settings)})
		}
	}
	return page
}

// readableBy is the read check as a filter, so that what the caller may not read takes no place on any page.
func readableBy(view *access.View) record.Filter {
	return record.Filter{Readable: func(where *postgres.Where) {
		record.HideRestricted(where, view.Person)
		if view.IsAgent() {
			where.And(folder.VisibleSQL("r.path_key", "?"), view.Folders.Hidden(view.Org.DefaultCapability))
		}
	}}
}

// filter asks for one record more than the page holds, which tells whether there is another page.
func (q *Query) filter(view *access.View) (filter record.Filter, err error) {
	filter = readableBy(view)
	if strings.Trim(q.Folder, "/ ") != "" {
		if q.Folder, err = change.ParsePath("folder", q.Folder); err != nil {
			return filter, err
		}
		filter.Folder = change.KeyOf(q.Folder)
	}
	if len(q.Text) > maxSearch {
		return filter, fault.Invalid("q", "q is %d bytes long; the limit is %d.", len(q.Text), maxSearch)
	}
	err = cmp.Or(change.CheckText("kind", q.Kind, utf8.UTFMax*change.MaxName), change.Settle("status", &q.Status, Statuses), parsePosition(q.After, &filter.After))
	filter.Kind, filter.Status, filter.Deleted, filter.Limit = change.Fold(strings.TrimSpace(q.Kind)), q.Status, q.Deleted, q.Limit+1
	return filter, err
}

func parsePosition(next string, into *record.Position) error {
	if next == "" {
		return nil
	}
	data, err := base64.RawURLEncoding.DecodeString(next)
	if err != nil || change.Decode(data, into) != nil || into.Record.IsZero() || change.CheckText("after", string(into.Key), 4*change.MaxPath) != nil {
		return fault.Invalid("after", "after must be the next of the page before.")
	}
	return nil
}
