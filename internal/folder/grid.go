package folder

import (
	"path"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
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
	b.Queue(`SELECT DISTINCT left(path, -strpos(reverse(path), '/')) COLLATE "C" FROM records
		WHERE org_id = $1 AND NOT deleted AND strpos(path, '/') > 0 AND ($2 OR visibility = 'open' OR author_id = $3)
			AND `+VisibleSQL("path_key", "$4")+` ORDER BY 1`,
		caller.Org.ID, caller.Person.Administers(), caller.Person.ID, hidden).Query(func(rows pgx.Rows) error {
		holding, err := pgx.CollectRows(rows, pgx.RowTo[string])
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
