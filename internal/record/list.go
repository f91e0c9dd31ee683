package record

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// Filter narrows a listing. Zero fields do not narrow.
type Filter struct {
	Folder change.PathKey
	Kind   string
	Status change.Status
	After  change.PathKey
	Limit  int

	// Author leaves out the restricted records of everyone else.
	Author id.Account
	// Visible is a further condition on records r, in which ? stands for VisibleArg.
	Visible    string
	VisibleArg []string
}

// QueueList reads records in the order of their paths, without their text.
func QueueList(b *pgx.Batch, org id.Org, f Filter, into *[]Head) {
	var where postgres.Where
	where.And("r.org_id = ? AND NOT r.deleted AND r.path_key > ?", org, f.After)
	where.AndIf(f.Folder != "", "r.path_key > ? AND r.path_key < ?", f.Folder+"/", f.Folder+"0") // 0 follows / in byte order
	where.AndIf(f.Kind != "", "r.kind = ?", f.Kind)
	where.AndIf(f.Status != "", "r.status = ?", f.Status)
	where.AndIf(f.Status == "", "r.status <> 'archived'")
	where.AndIf(!f.Author.IsZero(), "r.visibility = 'open' OR r.author_id = ?", f.Author)
	if f.Visible != "" {
		where.And(strings.ReplaceAll(f.Visible, "?", where.Arg(f.VisibleArg)))
	}
	sql := `SELECT ` + ListColumns + ` FROM records r WHERE ` + where.SQL() + ` ORDER BY r.path_key LIMIT ` + where.Arg(f.Limit)
	change.QueueAll(b, into, ListPlaces, sql, where.Args()...)
}
