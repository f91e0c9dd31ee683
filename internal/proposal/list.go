package proposal

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// MaxCount is where counting stops.
const MaxCount = 1000

// Filter narrows a listing. Zero fields do not narrow.
type Filter struct {
	State State
	Agent id.Agent
	Path  change.PathKey // the path that a proposal is about
	After id.Proposal    // the last id of the page before
	Limit int
}

// visibleTo is the filter's conditions for one reader. An agent reads only its own proposals.
func (f Filter) visibleTo(reader *change.Caller) *postgres.Where {
	var where postgres.Where
	where.And("p.org_id = ?", reader.Org.ID)
	switch f.State {
	case "":
	case Pending:
		where.And("p.state = 'pending' AND " + unexpired)
	default:
		where.And("p.state = ?", f.State)
	}
	where.AndIf(!f.Agent.IsZero(), "p.agent_id = ?", f.Agent)
	where.AndIf(reader.IsAgent(), "p.agent_id = ?", reader.Agent.ID)
	where.AndIf(f.Path != "", "p.paths[1] = ?", f.Path)
	where.AndIf(!reader.Person.Administers(), Unrestricted, reader.Person.ID, reader.Person.ID)
	return &where
}

// Unrestricted is the condition that proposal p touches nothing restricted from the account, which it takes twice.
const Unrestricted = `coalesce(p.restricted_to = ?, true) AND NOT EXISTS (
	SELECT FROM records r WHERE r.id = ANY (p.records) AND r.visibility <> 'open' AND r.author_id <> ?)`

// QueueList reads proposals without their content: pending ones oldest first, any others newest first.
func QueueList(b *pgx.Batch, reader *change.Caller, f Filter, into *[]Proposal) {
	where := f.visibleTo(reader)
	beyond, order := "p.id < ?", "DESC"
	if f.State == Pending {
		beyond, order = "p.id > ?", "ASC"
	}
	where.AndIf(!f.After.IsZero(), beyond, f.After)
	sql := `SELECT ` + Columns + ` FROM proposals p WHERE ` + where.SQL() + ` ORDER BY p.id ` + order + ` LIMIT ` + where.Arg(f.Limit)
	change.QueueAll(b, into, Places, sql, where.Args()...)
}

// QueuePendingCount counts the pending proposals that the reader can see, up to MaxCount where they must be looked at one by one.
func QueuePendingCount(b *pgx.Batch, reader *change.Caller, into *int) {
	if reader.Person.Administers() && !reader.IsAgent() {
		change.QueueValue(b, into, `SELECT coalesce(sum(pending), 0) FROM agents WHERE org_id = $1`, reader.Org.ID)
		return
	}
	where := Filter{State: Pending}.visibleTo(reader)
	sql := `SELECT count(*) FROM (SELECT FROM proposals p WHERE ` + where.SQL() + ` LIMIT ` + where.Arg(MaxCount) + `) counted`
	change.QueueValue(b, into, sql, where.Args()...)
}

// QueueVisible reports whether a proposal passes the filter of every listing for this reader.
func QueueVisible(b *pgx.Batch, reader *change.Caller, proposal id.Proposal, into *bool) {
	where := Filter{}.visibleTo(reader)
	where.And("p.id = ?", proposal)
	change.QueueValue(b, into, `SELECT EXISTS (SELECT FROM proposals p WHERE `+where.SQL()+`)`, where.Args()...)
}
