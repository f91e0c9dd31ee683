// Package change holds what the doors, the gate and the targets say to each other.
package change

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Op names what a change does.
type Op string

// The ops that an agent may ask for.
const (
	OpCreate        Op = "create"
	OpUpdate        Op = "update"
	OpSplice        Op = "splice"
	OpMove          Op = "move"
	OpSetStatus     Op = "set_status"
	OpDelete        Op = "delete"
	OpPurge         Op = "purge"
	OpMerge         Op = "merge"
	OpSetVisibility Op = "set_visibility"
	OpSetKind       Op = "set_kind"
	OpPost          Op = "post"
	OpCancel        Op = "cancel"
	OpDefineKind    Op = "define_kind"
	OpSetSetting    Op = "set_setting"
	OpSetMember     Op = "set_member"
	OpSetAgent      Op = "set_agent"
	OpSetRule       Op = "set_rule"
	OpSetFolder     Op = "set_folder"
	OpAsk           Op = "ask"
	OpCall          Op = "call"
	OpAction        Op = "action"
)

// The ops that only a person does.
const (
	OpApprove       Op = "approve"
	OpReject        Op = "reject"
	OpApproveDraft  Op = "approve_draft"
	OpVerify        Op = "verify"
	OpUndo          Op = "undo"
	OpSetConnection Op = "set_connection"
	OpResetBudget   Op = "reset_budget"
	OpRevoke        Op = "revoke"
)

// AgentOps lists the ops that an agent may ask for, and so the ones that a rule may name.
var AgentOps = []Op{
	OpCreate, OpUpdate, OpSplice, OpMove, OpSetStatus, OpDelete, OpPurge, OpMerge, OpSetVisibility, OpSetKind, OpPost, OpCancel,
	OpDefineKind, OpSetSetting, OpSetMember, OpSetAgent, OpSetRule, OpSetFolder, OpAsk, OpCall, OpAction,
}

// Origin says where the content of a change came from.
type Origin string

// OriginExternal marks content from outside the org, such as a web page or a mail.
const OriginExternal Origin = "external"

// Change is an op, its target and its payload. A proposal stores exactly this.
type Change struct {
	Op          Op                `json:"op" doc:"What to do, such as create, update, splice, move, delete or post."`
	Path        string            `json:"path,omitempty" doc:"The record's path, as folder/name."`
	Kind        string            `json:"kind,omitempty" doc:"The record's kind. A new record's is note unless this says otherwise."`
	Body        *string           `json:"body,omitzero" doc:"Markdown, at most 1 MiB. For ask, the plan."`
	Fields      jsontext.Value    `json:"fields,omitzero" doc:"A JSON object that replaces the record's fields."`
	Status      Status            `json:"status,omitempty" doc:"For set_status: draft, accepted, superseded or archived."`
	Visibility  policy.Visibility `json:"visibility,omitempty" doc:"open or restricted."`
	ExpectedSHA string            `json:"expected_sha,omitempty" doc:"The sha of the version that this change is based on."`
	To          string            `json:"to,omitempty" doc:"For move, the new path. For merge, the record that takes this one in. For cancel, the credit note's path."`
	Splices     []Splice          `json:"splices,omitempty" doc:"For splice: the blocks to replace, delete or insert after."`
	Reason      string            `json:"reason,omitempty" doc:"For cancel: why the record is cancelled."`
	RecordID    id.Record         `json:"record_id,omitzero" doc:"For purge and verify: an earlier record at this path, in place of the present one."`

	Action  string         `json:"action,omitempty" doc:"For action, the name of what the app will carry out. For call, the tool."`
	Effect  string         `json:"effect,omitempty" doc:"For action: a stricter effect than the registered one."`
	Before  *string        `json:"before,omitzero" doc:"For action: text as it is now, shown as a diff with after."`
	After   *string        `json:"after,omitzero" doc:"For action: text as it will be."`
	Payload jsontext.Value `json:"payload,omitzero" doc:"The input of an op whose target is not a record."`

	Replaces id.Proposal `json:"replaces,omitzero" doc:"A pending proposal of this agent that this change takes the place of."`
	Origin   Origin      `json:"origin,omitempty" doc:"external, if the content came from outside the org. Such a change always waits."`
	Note     string      `json:"note,omitempty" doc:"A word to the reviewer, at most 4,000 bytes."`
}

// Splice is one edit to the blocks of a Markdown body.
type Splice struct {
	Action string `json:"action" doc:"replace, delete or insert_after."`
	Block  string `json:"block,omitempty" doc:"A block's id, from reading the record. Leave it out to insert at the top."`
	Text   string `json:"text,omitempty" doc:"The new Markdown."`
}

// With returns a change whose input is a payload.
func With[P any](op Op, payload P) Change { return Change{Op: op, Payload: Encode(payload)} }

// Size is how many bytes of content the change carries.
func (c *Change) Size() int {
	size := len(c.Fields) + len(c.Payload)
	for _, text := range []*string{c.Body, c.Before, c.After} {
		if text != nil {
			size += len(*text)
		}
	}
	for _, splice := range c.Splices {
		size += len(splice.Text)
	}
	return size
}

// Sent names the inputs, apart from those that go with every op, that the change carries.
func (c *Change) Sent() []string {
	sent := make([]string, 0, 8)
	for _, input := range [...]struct {
		name string
		sent bool
	}{
		{"path", c.Path != ""}, {"kind", c.Kind != ""}, {"body", c.Body != nil}, {"fields", c.Fields != nil},
		{"status", c.Status != ""}, {"visibility", c.Visibility != ""}, {"expected_sha", c.ExpectedSHA != ""},
		{"to", c.To != ""}, {"splices", len(c.Splices) > 0}, {"reason", c.Reason != ""}, {"record_id", !c.RecordID.IsZero()},
		{"action", c.Action != ""}, {"effect", c.Effect != ""}, {"before", c.Before != nil}, {"after", c.After != nil},
		{"payload", c.Payload != nil},
	} {
		if input.sent {
			sent = append(sent, input.name)
		}
	}
	return sent
}

// Takes refuses any input that the op would ignore, so that nothing a caller sent is silently lost.
func (c *Change) Takes(fields ...string) error {
	for _, name := range c.Sent() {
		if !slices.Contains(fields, name) {
			return fault.Invalid(name, "%s does not go with op %s, which takes: %s.", name, c.Op, strings.Join(fields, ", "))
		}
	}
	return nil
}
