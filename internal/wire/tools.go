package wire

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"countersign/internal/change"
	"countersign/internal/status"
)

// ToolName names one of Countersign's own tools.
type ToolName string

// The tools.
const (
	ToolStatus   ToolName = "status"
	ToolSearch   ToolName = "search"
	ToolRead     ToolName = "read"
	ToolCreate   ToolName = "create"
	ToolEdit     ToolName = "edit"
	ToolChange   ToolName = "change"
	ToolPost     ToolName = "post"
	ToolCancel   ToolName = "cancel"
	ToolAsk      ToolName = "ask"
	ToolProposal ToolName = "proposal"
)

// Tool describes one tool to an agent.
type Tool struct {
	Name        ToolName
	Description string
	InputSchema *jsonschema.Schema
	HTTP        string // the REST call that does the same
	ReadOnly    bool
	// Op is the op that the tool asks for unless its arguments name another.
	Op change.Op
}

// Final reports whether what the tool does cannot be undone.
func (t *Tool) Final() bool { return t.Op == change.OpPost || t.Op == change.OpCancel }

// Instructions tell a model how to work here, and which mode holds.
func Instructions(s *status.Status) string {
	return "Countersign keeps this organisation's records and decides each change you ask for. It is applied, proposed or refused. " +
		"Proposed is a success: the change waits in Review for a person, so do not send it again; give your user the review_url, " +
		"and use the proposal tool to wait for the decision. Read a record before you edit it, and pass its sha as expected_sha. " +
		"A record with verified false was written by an agent and nobody has checked it yet.\n\n" + s.Message + "\n\n" + s.Posting
}

// Tools is the catalogue as it reads for one caller.
func Tools(s *status.Status) []Tool {
	tools := slices.Clone(Catalogue)
	for i := range tools {
		if tools[i].Final() {
			tools[i].Description += " " + s.Posting
		}
	}
	return tools
}

const postChanges = "POST /api/changes"

// Catalogue is every tool, in the order that agents see them. It is never modified.
var Catalogue = []Tool{
	{
		Name: ToolStatus, ReadOnly: true, HTTP: "GET /api/status", InputSchema: takes(nil),
		Description: "Says what this connection can do right now: which changes apply directly, which wait in Review, and the posting mode.",
	},
	{
		Name: ToolSearch, ReadOnly: true, HTTP: "GET /api/records", InputSchema: takes(nil, "q", "folder", "kind", "status", "after", "limit"),
		Description: "Searches the text of records, or lists them by path when q is left out.",
	},
	{
		Name: ToolRead, ReadOnly: true, HTTP: "GET /api/records/{path}", InputSchema: takes([]string{"path"}),
		Description: "Reads a record: its body, fields, sha and block ids, and any proposals of yours that wait at that path.",
	},
	{
		Name: ToolCreate, Op: change.OpCreate, HTTP: postChanges, InputSchema: changes([]string{"path"}, "body", "kind", "fields", "visibility"),
		Description: "Creates a record as a draft. Front matter with supersedes: PATH marks that record superseded.",
	},
	{
		Name: ToolEdit, Op: change.OpUpdate, HTTP: postChanges, InputSchema: changes([]string{"path"}, "expected_sha", "body", "fields", "splices"),
		Description: "Edits a record. Send body or fields to replace them whole, or splices to change single Markdown blocks. " +
			"Pass the sha that you read as expected_sha; without it, or if the record has changed since, a replacement waits in Review.",
	},
	{
		Name: ToolChange, HTTP: postChanges,
		InputSchema: changes([]string{"op"}, "path", "to", "expected_sha", "status", "visibility", "kind", "body", "fields", "splices", "reason", "payload"),
		Description: "Asks for a rarer change; most wait in Review. On a record at path: move (to), set_status (status, expected_sha), " +
			"set_visibility (visibility), set_kind (kind), delete, purge, merge (to; body and fields if you want to write the result). " +
			"With a payload: define_kind {name, schema, structural}; set_setting {agent_writes, verification, agent_posting, default_write_mode, " +
			"default_capability, session_budget, daily_limit, pending_limit}; set_member {account_id, role or remove}; " +
			"set_agent {agent_id, write_mode, posting, administration, session_budget, upstreams}; set_folder {path, capability}; " +
			"set_rule {verdict, agent_id, op, effect, kind, path, tool, when}.",
	},
	{
		Name: ToolPost, Op: change.OpPost, HTTP: postChanges, InputSchema: changes([]string{"path"}, "expected_sha", "kind", "body", "fields", "visibility"),
		Description: "Posts a record, which freezes it for good. Pass expected_sha to post a draft, or body and fields at a free path to create and post at once. " +
			"An invoice has kind invoice and fields such as {customer, currency, lines: [{description, quantity, unit_price}], total}.",
	},
	{
		Name: ToolCancel, Op: change.OpCancel, HTTP: postChanges, InputSchema: changes([]string{"path", "reason"}, "to", "expected_sha"),
		Description: "Cancels a posted record by posting a credit note for it. A record is cancelled once.",
	},
	{
		Name: ToolAsk, Op: change.OpAsk, HTTP: postChanges, InputSchema: changes([]string{"body"}),
		Description: "Puts a plan or a question, in body, to a person. It writes nothing. Wait for their yes or no with the proposal tool.",
	},
	{
		Name: ToolProposal, HTTP: "GET /api/proposals/{proposal_id}", InputSchema: takes([]string{"proposal_id"}, "wait", "withdraw"),
		Description: "Checks one of your proposals, waits for its decision, or withdraws it. A rejection comes with the reviewer's note. " +
			"For a call of another system's tool, it also waits for the approved call and returns its result.",
	},
}

// Clients drop or refuse schemas with no type, several types or a choice at the root, so each argument has one plain type.
var arguments = map[string]jsonschema.Schema{
	"path":         {Type: "string", Description: "The record's path, as folder/name."},
	"body":         {Type: "string", Description: "Markdown, at most 1 MiB."},
	"fields":       {Type: "object", Description: "The record's JSON fields."},
	"kind":         {Type: "string", Description: "A kind of record, such as note (the default for a new one) or invoice."},
	"status":       {Type: "string", Description: "draft, accepted, superseded or archived."},
	"visibility":   {Type: "string", Description: "open (the default) or restricted."},
	"expected_sha": {Type: "string", Description: "The sha of the version that you read."},
	"to":           {Type: "string", Description: "The other path: where to move, what to merge into, or where the credit note goes."},
	"reason":       {Type: "string", Description: "Why the record is cancelled."},
	"op":           {Type: "string", Description: "What to do."},
	"payload":      {Type: "object", Description: "The input of an op that is not on a record."},
	"splices": {Type: "array", Description: "Edits to Markdown blocks.", Items: &jsonschema.Schema{
		Type: "object", Required: []string{"action"}, Properties: map[string]*jsonschema.Schema{
			"action": {Type: "string", Description: "replace, delete or insert_after."},
			"block":  {Type: "string", Description: "A block id from read. Leave it out to insert at the top."},
			"text":   {Type: "string", Description: "The new Markdown."},
		},
	}},
	"note":            {Type: "string", Description: "A short word to the reviewer on why."},
	"replaces":        {Type: "string", Description: "A pending proposal of yours that this change takes the place of."},
	"origin":          {Type: "string", Description: "external, if the content came from outside the organisation, such as a web page or a mail."},
	"idempotency_key": {Type: "string", Description: "Makes a repeat of this very call return the first answer."},
	"rehearse":        {Type: "boolean", Description: "Only show the change and the decision that it would meet."},
	"q":               {Type: "string", Description: "Words to search for."},
	"folder":          {Type: "string", Description: "Only records under this folder."},
	"after":           {Type: "string", Description: "The next of the page before."},
	"limit":           {Type: "integer", Description: "At most 200; 50 by default."},
	"proposal_id":     {Type: "string", Description: "From the answer that said proposed."},
	"wait":            {Type: "integer", Description: "Seconds to wait for a decision, at most 55."},
	"withdraw":        {Type: "boolean", Description: "Take the proposal back."},
}

func takes(required []string, optional ...string) *jsonschema.Schema {
	names := slices.Concat(required, optional)
	schema := &jsonschema.Schema{Type: "object", Required: required, Properties: map[string]*jsonschema.Schema{}, PropertyOrder: names}
	for _, name := range names {
		schema.Properties[name] = new(arguments[name])
	}
	return schema
}

func changes(required []string, optional ...string) *jsonschema.Schema {
	return takes(required, append(optional, "note", "replaces", "origin", "idempotency_key", "rehearse")...)
}
