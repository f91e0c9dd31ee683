package review

import (
	"slices"

	"github.com/go-json-experiment/json"

	"countersign/internal/change"
	"countersign/internal/gate"
)

// Draft is the change that a reviewer's edit starts from, or nil if the Request has no text that they may edit.
// An update or splice becomes an update of the record as it stands, so what the reviewer types is what lands.
func Draft(r *gate.Request) *change.Change {
	if r.Plan == nil || !r.MayApprove || r.Obstacle != "" {
		return nil
	}
	draft := *r.Change
	if own := ownRecord(r); own != nil {
		if draft.Body != nil || draft.Splices != nil {
			draft.Body = &own.After.Body
		}
		if draft.Fields != nil {
			draft.Fields = own.After.Fields
		}
		draft.Op, draft.Splices, draft.ExpectedSHA = change.OpUpdate, nil, own.Before.SHA()
	}
	// An action's before and after describe its payload, and would no longer be true of an edited one.
	if draft.Body == nil && draft.Fields == nil && draft.Payload.Kind() != '{' || draft.Before != nil || draft.After != nil {
		return nil
	}
	return &draft
}

// Edits shows how a reviewer's edit differs from what the agent asked for. It is nil if there was none, or after a purge.
func Edits(r *gate.Request) *change.Preview {
	var asked change.Change
	if r.Change == nil || json.Unmarshal(r.Original, &asked) != nil {
		return nil
	}
	edited := *r.Change
	section := change.Section{Title: "From the agent's version to the reviewer's"}
	if asked.Body != nil && edited.Body != nil {
		if *asked.Body != *edited.Body {
			section.Text = &change.TextChange{Before: *asked.Body, After: *edited.Body}
		}
		asked.Body, edited.Body = nil, nil
	}
	asked.ExpectedSHA, edited.ExpectedSHA = "", ""
	section.Rows = slices.DeleteFunc(change.CompareObjects(change.Encode(&asked), change.Encode(&edited)), func(row change.Row) bool {
		return row.Before != nil && row.After != nil && *row.Before == *row.After
	})
	return &change.Preview{Sections: []change.Section{section}}
}
