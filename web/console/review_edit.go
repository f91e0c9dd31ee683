package console

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/textdiff"
	"countersign/views"
)

var errNothingToEdit = fault.New(http.StatusConflict, gate.CodeCannotApply, "This Request has no text that you can edit now. Open it to see how it stands.")

func (p reviewPages) showEdit(v *visit, status int, form views.Form) error {
	page, err := p.request(v, form)
	if err != nil {
		return err
	}
	// What was typed is shown again even if it can no longer land, so that it can be copied.
	if form.Values == nil {
		draft := review.Draft(page.Request)
		if draft == nil {
			return errNothingToEdit
		}
		page.Form = draftForm(draft)
	}
	if page.Request.Preview == nil {
		return errNothingToEdit
	}
	return v.page(status, "Edit Request", views.EditRequestPage(page))
}

// draftForm remembers the version that the text starts from, so that later edits by others are merged and not lost.
func draftForm(draft *change.Change) (form views.Form) {
	form.Set("base", draft.ExpectedSHA)
	if draft.Body != nil {
		form.Set("body", *draft.Body)
	}
	for name, object := range draftObjects(draft) {
		if object.Kind() == '{' {
			form.Set(name, change.Readable(*object))
		}
	}
	return form
}

func draftObjects(draft *change.Change) map[string]*jsontext.Value {
	return map[string]*jsontext.Value{"fields": &draft.Fields, "payload": &draft.Payload}
}

// typedOver returns the draft with what was typed, or nil if that is no edit at all.
func typedOver(draft *change.Change, form views.Form) (*change.Change, error) {
	edit := *draft
	edit.ExpectedSHA = form.Get("base")
	if draft.Body != nil && form.Values.Has("body") {
		edit.Body = new(textdiff.Retyped(*draft.Body, form.Get("body")))
	}
	for name, object := range draftObjects(&edit) {
		if object.Kind() == '{' && form.Trimmed(name) != change.Readable(*object) {
			typed, err := change.ParseObject(name, jsontext.Value(form.Get(name)))
			if err != nil {
				return nil, err
			}
			*object = typed
		}
	}
	if edit.Body != nil {
		if err := change.CheckText("body", *edit.Body, change.MaxBody); err != nil {
			return nil, err
		}
	}
	if err := change.CheckText("base", edit.ExpectedSHA, change.MaxName); err != nil || bytes.Equal(change.Encode(&edit), change.Encode(draft)) {
		return nil, err
	}
	return &edit, nil
}

func (p reviewPages) approveEdited(v *visit) error {
	form := v.form()
	return p.decideAndGoOn(v, form, p.showEdit, func(ctx context.Context, proposalID id.Proposal) (none decided, err error) {
		view, err := v.console.config.Reader.Read(ctx, v.credential(), nil)
		if err != nil {
			return none, err
		}
		r, err := p.gate.Inspect(ctx, view, proposalID)
		if err != nil {
			return none, err
		}
		draft := review.Draft(r)
		if r.State != proposal.Pending {
			return none, fault.Conflict(gate.CodeAlreadyDecided, "This Request is already %s, so your version did not land.", r.State)
		} else if draft == nil {
			return none, errNothingToEdit
		}
		approval := gate.Approval{Proposal: proposalID, Digest: form.Get("digest"), Overwrite: form.Checked("overwrite")}
		if r.NeedsOverwrite && !approval.Overwrite && r.Digest == approval.Digest {
			return none, fault.Conflict(gate.CodeMergeConflict, "Tick Overwrite to replace changes that the agent had not seen.").On("overwrite")
		}
		if approval.Edit, err = typedOver(draft, form); err != nil {
			return none, err
		}
		answer, err := p.gate.Approve(ctx, v.credential(), approval)
		if approval.Edit == nil {
			return approvedAs("Approved.", answer, err)
		}
		return approvedAs("Approved with your edit.", answer, err)
	})
}
