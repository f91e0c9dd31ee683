package audit

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// Entry is an event with the names of its actors.
type Entry struct {
	Event
	PersonName string
	AgentName  string
}

// Filter narrows a listing. Zero fields do not narrow.
type Filter struct {
	ID       id.Event
	Action   change.Action
	Agent    id.Agent
	Account  id.Account
	Proposal id.Proposal
	Since    time.Time
	Until    time.Time
	Before   id.Event // the last id of the page before
	Limit    int
}

// QueueList reads events, newest first, leaving out those about records that are restricted from the reader.
func QueueList(b *pgx.Batch, org id.Org, reader change.Person, f Filter, into *[]Entry) {
	var where postgres.Where
	where.And("e.org_id = ?", org)
	where.AndIf(!f.ID.IsZero(), "e.id = ?", f.ID)
	where.AndIf(f.Action != "", "e.action = ?", f.Action)
	where.AndIf(!f.Agent.IsZero(), "e.agent_id = ?", f.Agent)
	where.AndIf(!f.Account.IsZero(), "e.account_id = ?", f.Account)
	where.AndIf(!f.Proposal.IsZero(), "e.proposal_id = ?", f.Proposal)
	where.AndIf(!f.Since.IsZero(), "e.id >= ?", id.Floor[id.Event](f.Since))
	where.AndIf(!f.Until.IsZero(), "e.id < ?", id.Floor[id.Event](f.Until))
	where.AndIf(!f.Before.IsZero(), "e.id < ?", f.Before)
	where.AndIf(!reader.Administers(), `coalesce(e.restricted_to = ?, true) AND NOT EXISTS (
		SELECT FROM records r WHERE r.id = ANY (e.records) AND r.visibility <> 'open' AND r.author_id <> ?)`, reader.ID, reader.ID)
	*into = nil
	sql := `SELECT e.id, e.at, e.action, e.account_id, e.agent_id, e.connection_id, e.session, e.op, e.target, e.proposal_id,
			e.restricted_to, e.records, e.detail, e.outcome, e.because, e.rules, e.paths, e.kinds, e.facts, e.tool,
			coalesce((SELECT name FROM accounts WHERE id = e.account_id), ''),
			coalesce((SELECT name FROM agents WHERE id = e.agent_id), '')
		FROM events e WHERE ` + where.SQL() + ` ORDER BY e.id DESC LIMIT ` + where.Arg(f.Limit)
	change.QueueEach(b, func(row pgx.Rows) error {
		var e Entry
		var stored Stored
		err := row.Scan(&e.ID, &e.At, &e.Action, &e.Account, &e.Agent, &e.Connection, &e.Session, &e.Op, &e.Target, &e.Proposal,
			&e.RestrictedTo, &e.Records, (*[]byte)(&e.Detail), &e.Outcome, &e.Because, &e.Rules,
			&stored.Paths, &stored.Kinds, &stored.Facts, &stored.Tool, &e.PersonName, &e.AgentName)
		e.Touched = stored.AppendTouched(nil, e.Op)
		*into = append(*into, e)
		return err
	}, sql, where.Args()...)
}
