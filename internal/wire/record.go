package wire

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/markdown"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// Listed is a record without its text.
type Listed struct {
	ID         id.Record         `json:"id"`
	Path       string            `json:"path"`
	Kind       string            `json:"kind"`
	Status     change.Status     `json:"status"`
	Visibility policy.Visibility `json:"visibility"`
	SHA        string            `json:"sha"`
	Version    int               `json:"version"`
	Verified   bool              `json:"verified" doc:"false while what an agent wrote directly is Unverified."`
	UpdatedAt  time.Time         `json:"updated_at"`
	Excerpt    string            `json:"excerpt,omitempty" doc:"In a search: the text around the first match."`
}

// RecordList is one page of a listing or a search.
type RecordList struct {
	List[Listed]
	IndexState
}

// IndexState says whether search is behind.
type IndexState struct {
	Indexing bool `json:"indexing" doc:"Some records are not indexed yet, so a search may miss them. Try again shortly."`
}

// Record is a whole record.
type Record struct {
	Listed
	Body        string         `json:"body"`
	Fields      jsontext.Value `json:"fields"`
	Blocks      []Block        `json:"blocks" doc:"The body's top-level blocks, for op splice."`
	Approved    bool           `json:"approved,omitzero" doc:"A person has approved this draft, as it stands, for posting."`
	Cancels     id.Record      `json:"cancels,omitzero" doc:"On a credit note: the record that it cancels."`
	CancelledBy string         `json:"cancelled_by,omitempty" doc:"The path of the credit note that cancels this record."`
	Pending     []Pending      `json:"pending,omitempty" doc:"The calling agent's own proposals at this path."`
}

// Block is one Markdown block.
type Block struct {
	ID   string `json:"id"`
	Text string `json:"text" doc:"The block's first line, cut at 80 characters."`
}

// Pending is a proposal of the calling agent that waits.
type Pending struct {
	ID      id.Proposal `json:"proposal_id"`
	Op      change.Op   `json:"op"`
	Summary string      `json:"summary"`
}

func pendingOf(p *proposal.Proposal) Pending { return Pending{ID: p.ID, Op: p.Op, Summary: p.Summary} }

func listedOf(h *record.Head, verified bool) Listed {
	return Listed{
		ID: h.ID, Path: h.Path, Kind: h.Kind, Status: h.Status, Visibility: h.Visibility,
		SHA: h.Digest, Version: h.Version, Verified: verified, UpdatedAt: h.UpdatedAt,
	}
}

// PageOf puts a page of records on the wire.
func PageOf(page browse.Page) RecordList {
	items := Each(page.Records, func(r *browse.Listed) Listed {
		listed := listedOf(&r.Head, r.Verified)
		listed.Excerpt = r.Excerpt.String()
		return listed
	})
	return RecordList{List[Listed]{Items: items, Next: page.Next}, IndexState{page.Indexing}}
}

// RecordOf puts a record on the wire.
func RecordOf(r *browse.Record) Record {
	out := Record{
		Listed: listedOf(&r.Head, r.Verified), Body: r.Body, Fields: r.Fields,
		Approved: len(r.Approvals) > 0, Cancels: r.Cancels, Pending: Each(r.Pending, pendingOf),
		Blocks: Each(markdown.Blocks(r.Body), func(b *markdown.Block) Block {
			line, _, _ := strings.Cut(r.Body[b.Start:b.End], "\n")
			return Block{ID: b.ID, Text: fmt.Sprintf("%.80s", strings.TrimSpace(line))}
		}),
	}
	if r.CreditNote != nil {
		out.CancelledBy = r.CreditNote.Path
	}
	return out
}

// Version is one step in a record's history. A listing leaves out its body and fields.
type Version struct {
	Version    int               `json:"version"`
	ChangeID   id.Event          `json:"change_id"`
	Op         change.Op         `json:"op"`
	Path       string            `json:"path"`
	Kind       string            `json:"kind"`
	Status     change.Status     `json:"status"`
	Visibility policy.Visibility `json:"visibility"`
	SHA        string            `json:"sha"`
	Deleted    bool              `json:"deleted"`
	Undone     bool              `json:"undone"`
	Person     string            `json:"person"`
	Agent      string            `json:"agent,omitempty"`
	ApprovalID id.Approval       `json:"approval_id,omitzero"`
	CreatedAt  time.Time         `json:"created_at"`
	Body       *string           `json:"body,omitzero"`
	Fields     jsontext.Value    `json:"fields,omitzero"`
}

// VersionOf puts a version on the wire.
func VersionOf(v *record.Version) Version {
	out := Version{
		Version: v.Number, ChangeID: v.Change, Op: v.Op, Path: v.Path, Kind: v.Kind, Status: v.Status, Visibility: v.Visibility, SHA: v.Digest,
		Deleted: v.Deleted, Undone: v.Undone, Person: v.PersonName, Agent: v.AgentName, ApprovalID: v.Approval, CreatedAt: v.CreatedAt,
	}
	if v.Fields != nil {
		out.Body, out.Fields = &v.Body, v.Fields
	}
	return out
}
