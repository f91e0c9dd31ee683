package folder

import (
	"path"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/postgres"
)

// Page is part of the folder grid. Next is empty on the last.
type Page struct {
	Items []Folder
	Next  string
}

// QueueGrid reads a page of the folders that set a capability or hold a record which the caller may read,
// with the folders around them. An agent gets none that is hidden from it. after is the Next of the page before.
func (s *Set) QueueGrid(b *pgx.Batch, caller *change.Caller, after string, limit int, into *Page) {
	hidden := NothingHidden
	if caller.IsAgent() {
		hidden = s.Hidden(caller.Org.DefaultCapability)
	}
	// It steps from one folder to the next, and reads one by one only the records that are yet to be indexed.
	readable := `org_id = $1 AND NOT deleted AND ($2 OR visibility = 'open' OR author_id = $3) AND ` + VisibleSQL("path_key", "$4")
	// Left to itself, the planner has each step sort the whole of a small table.
	postgres.QueueIndexOrder(b)
	b.Queue(`WITH RECURSIVE step (place, path, n) AS (
			SELECT $5::text COLLATE "C", '', 0
			UNION ALL
			SELECT next.*, n + 1 FROM step, LATERAL (
				SELECT folder_order(path_key), path FROM records WHERE indexed AND folder_order(path_key) > place AND `+readable+` ORDER BY 1 LIMIT 1) next
			WHERE n <= $6)
		SELECT DISTINCT left(path, -strpos(reverse(path), '/')) COLLATE "C"
		FROM (SELECT path FROM step UNION ALL SELECT path FROM records WHERE NOT indexed AND `+readable+`) found WHERE strpos(path, '/') > 0`,
		caller.Org.ID, caller.Person.Administers(), caller.Person.ID, hidden, sortKey(after), limit).Query(func(rows pgx.Rows) error {
		holding, err := pgx.CollectRows(rows, pgx.RowTo[string])
		slices.Sort(holding) // so that a folder with several spellings always shows the same one
		*into = s.page(caller, holding, sortKey(after), limit)
		return err
	})
}

func (s *Set) page(caller *change.Caller, holding []string, after string, limit int) Page {
	for _, own := range s.settings() {
		if !caller.IsAgent() || s.Explain(own.path, caller.Org.DefaultCapability).Effective.Readable() {
			holding = append(holding, own.path)
		}
	}
	var all []string
	seen := map[string]bool{".": true}
	for _, folder := range holding {
		for ; !seen[folder]; folder = path.Dir(folder) {
			seen[folder], all = true, append(all, folder)
		}
	}
	folders := slices.DeleteFunc(s.List(caller.Org.DefaultCapability, all...), func(f Folder) bool {
		return sortKey(f.Path) <= after || caller.IsAgent() && !f.Effective.Readable()
	})
	if len(folders) > limit {
		return Page{Items: folders[:limit], Next: folders[limit-1].Path}
	}
	return Page{Items: folders}
}
