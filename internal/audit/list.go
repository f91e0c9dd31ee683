package audit

import (
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// NoID is SQL that sorts below every event's id.
const NoID = `'00000000-0000-0000-0000-000000000000'`

// Entry is an event with the names of its actors.
type Entry struct {
	Event
	PersonName string
	AgentName  string
	Record     id.Record // the first of Records, if it was ever made
}

// Filter narrows a listing. Zero fields do not narrow.
type Filter struct {
	ID       id.Event
	IDs      []id.Event
	Action   change.Action
	Agent    id.Agent
	Account  id.Account
	Proposal id.Proposal
	Record   id.Record
	Outcome  policy.Outcome
	Because  policy.Because
	Target   string // a part of the target, in any case
	Since    time.Time
	Until    time.Time
	From     id.Event // the oldest id to look at
	Within   int      // how many of the newest events to look at
	Before   id.Event // the last id of the page before
	Limit    int
}

// stretch is the conditions that an index answers.
func (f *Filter) stretch(org id.Org) *postgres.Where {
	var where postgres.Where
	where.And("e.org_id = ?", org)
	where.AndIf(!f.ID.IsZero(), "e.id = ?", f.ID)
	where.AndIf(f.IDs != nil, "e.id = ANY (?)", f.IDs)
	where.AndIf(!f.Agent.IsZero(), "e.agent_id = ?", f.Agent)
	where.AndIf(!f.Account.IsZero(), "e.account_id = ?", f.Account)
	where.AndIf(f.indexedAction(), "e.action = ?", f.Action)
	where.AndIf(f.indexedOutcome(), "e.outcome = ?", f.Outcome)
	where.AndIf(f.indexedBecause(), "e.because = ?", f.Because)
	where.AndIf(!f.Proposal.IsZero(), "e.id = ANY (ARRAY(SELECT id FROM events WHERE proposal_id = ?))", f.Proposal)
	where.AndIf(!f.Record.IsZero(), `e.id = ANY (ARRAY(SELECT id FROM events WHERE records IS NOT NULL AND records[1] = ?
		UNION ALL SELECT id FROM events WHERE cardinality(records) > 1 AND records @> ARRAY[?::uuid]))`, f.Record, f.Record)
	where.AndIf(!f.Since.IsZero(), "e.id >= ?", id.Floor[id.Event](f.Since))
	where.AndIf(!f.Until.IsZero(), "e.id < ?", id.Floor[id.Event](f.Until))
	where.AndIf(!f.From.IsZero(), "e.id >= ?", f.From)
	where.AndIf(!f.Before.IsZero(), "e.id < ?", f.Before)
	return &where
}

// The indexes leave out the values of a direct write, which spares it their cost.
func (f *Filter) indexedAction() bool  { return f.Action != "" && f.Action != ChangeApplied }
func (f *Filter) indexedOutcome() bool { return f.Outcome != "" && f.Outcome != policy.Applied }
func (f *Filter) indexedBecause() bool {
	return f.Because != "" && f.Because != policy.BecauseWriteMode
}

// Sifts reports whether the filter has a condition that no index answers, so that a page may be far to seek.
func (f *Filter) Sifts() bool {
	return f.Action == ChangeApplied || f.Outcome == policy.Applied || f.Because == policy.BecauseWriteMode || f.Target != ""
}

// number is a limit or an offset. As an argument it has each query planned anew, which is right where
// a common value and a rare one need different indexes.
func (f *Filter) number(where *postgres.Where, n int) string {
	if f.Agent.IsZero() && f.Account.IsZero() && !f.indexedAction() && !f.indexedOutcome() && !f.indexedBecause() {
		return strconv.Itoa(n)
	}
	return where.Arg(n)
}

// HideRestricted adds the condition that event e is about no record that is, or was then, restricted from the reader.
func HideRestricted(where *postgres.Where, reader change.Person) {
	where.AndIf(!reader.Administers(), change.UnrestrictedSQL("e", "?"), reader.ID, reader.ID)
}

// reach is SQL for the id of the nth newest event in a stretch.
func (f *Filter) reach(stretch *postgres.Where, n int) string {
	return `SELECT e.id FROM events e WHERE ` + stretch.SQL() + ` ORDER BY e.id DESC LIMIT 1 OFFSET ` + f.number(stretch, n-1)
}

// QueueReach finds the id of the nth newest event that a listing would look at. With fewer, it gives the zero id.
func QueueReach(b *pgx.Batch, org id.Org, f Filter, n int, into *id.Event) {
	where := f.stretch(org)
	*into = id.Event{}
	sql := f.reach(where, n)
	change.QueueValue(b, into, sql, where.Args()...)
}

// QueueList reads events, newest first, leaving out those about records that are restricted from the reader.
func QueueList(b *pgx.Batch, org id.Org, reader change.Person, f Filter, into *[]Entry) {
	where := f.stretch(org)
	if f.Within > 0 {
		where.And(`e.id >= coalesce((` + f.reach(where, f.Within) + `), ` + NoID + `)`)
	}
	where.AndIf(f.Action == ChangeApplied, "e.action = ?", f.Action)
	where.AndIf(f.Outcome == policy.Applied, "e.outcome = ?", f.Outcome)
	where.AndIf(f.Because == policy.BecauseWriteMode, "e.because = ?", f.Because)
	where.AndIf(f.Target != "", "strpos(lower(e.target), lower(?)) > 0 OR strpos(e.paths[1], ?) > 0", f.Target, change.Fold(f.Target))
	HideRestricted(where, reader)
	*into = nil
	sql := `SELECT e.id, e.at, e.action, e.account_id, e.agent_id, e.connection_id, e.session, e.op, e.target, e.proposal_id,
			e.restricted_to, e.records, e.detail, e.outcome, e.because, e.rules, e.paths, e.kinds, e.facts, e.tool,
			coalesce((SELECT name FROM accounts WHERE id = e.account_id), ''),
			coalesce((SELECT name FROM agents WHERE id = e.agent_id), ''), (SELECT id FROM records WHERE id = e.records[1])
		FROM events e WHERE ` + where.SQL() + ` ORDER BY e.id DESC LIMIT ` + f.number(where, f.Limit)
	change.QueueEach(b, func(row pgx.Rows) error {
		var e Entry
		var stored Stored
		err := row.Scan(&e.ID, &e.At, &e.Action, &e.Account, &e.Agent, &e.Connection, &e.Session, &e.Op, &e.Target, &e.Proposal,
			&e.RestrictedTo, &e.Records, (*[]byte)(&e.Detail), &e.Outcome, &e.Because, &e.Rules,
			&stored.Paths, &stored.Kinds, &stored.Facts, &stored.Tool, &e.PersonName, &e.AgentName, &e.Record)
		e.Touched = stored.AppendTouched(nil, e.Op)
		*into = append(*into, e)
		return err
	}, sql, where.Args()...)
}
