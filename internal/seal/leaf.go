package seal

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/audit"
	"countersign/internal/id"
)

// event is every column of an event. Its JSON is what a leaf hashes, so the bytes that an old event gives
// must never change: a new column goes last, and is left out where it is empty.
type event struct {
	Org          id.Org         `json:"org_id"`
	ID           id.Event       `json:"id"`
	At           time.Time      `json:"at"`
	Action       string         `json:"action"`
	Account      id.Account     `json:"account_id,omitzero"`
	Agent        id.Agent       `json:"agent_id,omitzero"`
	Connection   id.Connection  `json:"connection_id,omitzero"`
	Session      string         `json:"session,omitzero"`
	Op           string         `json:"op,omitzero"`
	Target       string         `json:"target,omitzero"`
	Proposal     id.Proposal    `json:"proposal_id,omitzero"`
	Outcome      string         `json:"outcome,omitzero"`
	Because      string         `json:"because,omitzero"`
	RestrictedTo id.Account     `json:"restricted_to,omitzero"`
	Records      []id.Record    `json:"records,omitempty"`
	Paths        []string       `json:"paths,omitempty"`
	Kinds        []string       `json:"kinds,omitempty"`
	Facts        []int64        `json:"facts,omitempty"`
	Tool         string         `json:"tool,omitzero"`
	Rules        []id.Rule      `json:"rules,omitempty"`
	Detail       jsontext.Value `json:"detail,omitzero"`
}

const eventsQuery = `SELECT org_id, id, at, action, account_id, agent_id, connection_id, session, op, target, proposal_id,
	outcome, because, restricted_to, records, paths, kinds, facts, tool, rules, detail
	FROM ` + audit.NamedEvents

func (e *event) places() []any {
	return []any{
		&e.Org, &e.ID, &e.At, &e.Action, &e.Account, &e.Agent, &e.Connection, &e.Session, &e.Op, &e.Target, &e.Proposal,
		&e.Outcome, &e.Because, &e.RestrictedTo, &e.Records, &e.Paths, &e.Kinds, &e.Facts, &e.Tool, &e.Rules, (*[]byte)(&e.Detail),
	}
}

// verbatim takes any JSON that the database does, and leaves its strings as they are.
var verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (e *event) encode() (jsontext.Value, error) { return json.Marshal(e, verbatim) }

// leaf is one line of a sealed export.
type leaf struct {
	Position   int64          `json:"position"` // from 1
	Hash       tlog.Hash      `json:"hash"`     // as it was sealed
	Event      jsontext.Value `json:"event"`    // as it is now; null if it is gone
	Checkpoint string         `json:"checkpoint,omitzero"`
}
