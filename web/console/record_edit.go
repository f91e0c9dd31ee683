package console

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
	"countersign/internal/record"
	"countersign/internal/textdiff"
	"countersign/views"
)

const noRecordFields = "{}"

func needRecordEditor(v *visit) error {
	if v.org.Role.AtLeast(change.Editor) {
		return nil
	}
	return fault.Forbidden(fault.CodePermission, "A viewer cannot change records. An owner or admin can make you an editor.")
}

func typedRecordFields(form views.Form) (jsontext.Value, error) {
	return change.ParseObject("fields", jsontext.Value(cmp.Or(form.Trimmed("fields"), noRecordFields)))
}

func (p recordPages) showNew(v *visit) error {
	var form views.Form
	form.Set("kind", "note")
	form.Set("visibility", string(policy.Open))
	if folder := strings.Trim(v.QueryParam("folder"), "/ "); folder != "" {
		form.Set("path", folder+"/")
	}
	if err := needRecordEditor(v); err != nil {
		return err
	}
	return p.newForm(v, http.StatusOK, form)
}

func (recordPages) newForm(v *visit, status int, form views.Form) error {
	view, err := v.read(nil)
	if err != nil {
		return err
	}
	return v.page(status, "New record", views.NewRecordPage(view, form))
}

func (p recordPages) create(v *visit) error {
	form := v.form()
	address, err := v.once(func(ctx context.Context) (string, error) {
		if strings.HasSuffix(form.Trimmed("path"), "/") {
			return "", fault.Invalid("path", "path needs a name after the last slash.")
		}
		path, pathErr := change.ParsePath("path", form.Get("path"))
		fields, err := typedRecordFields(form)
		if err := cmp.Or(pathErr, err); err != nil {
			return "", err
		}
		_, err = p.gate.Do(ctx, v.credential(), change.Change{
			Op: change.OpCreate, Path: path, Kind: form.Get("kind"), Body: new(form.Get("body")), Fields: fields,
			Visibility: policy.Visibility(form.Get("visibility")),
		})
		return views.RecordPathURL(v.org.Org, path), err
	})
	if err != nil {
		return v.invalid(form, err, p.newForm)
	}
	return v.done(address, "Created.")
}

// whyNotEditable says why a record's text cannot be saved now, or is nil.
func whyNotEditable(v *visit, o *browse.Opened) error {
	switch {
	case o.Status == change.Posted:
		return fault.Forbidden(fault.Code(policy.BecausePosted), "%s", policy.BecausePosted.Sentence(v.org.Name))
	case o.Deleted || !o.AtPath:
		return fault.Conflict(record.CodeStale, "This record has been deleted or replaced, so it cannot be edited. Restore it first, or write a new one.")
	}
	return needRecordEditor(v)
}

func (recordPages) showEdit(v *visit, o *browse.Opened) error {
	if err := whyNotEditable(v, o); err != nil {
		return err
	}
	var form views.Form
	form.Set("sha", o.Digest)
	form.Set("body", o.Body)
	if string(o.Fields) != noRecordFields {
		form.Set("fields", change.Readable(o.Fields))
	}
	return v.page(http.StatusOK, "Edit "+o.Path, views.EditRecordPage(o, form, nil))
}

func (p recordPages) edit(v *visit, o *browse.Opened) (err error) {
	form, typed := v.form(), o.Document
	var overwrites *change.Preview
	show := func(v *visit, status int, form views.Form) error {
		return v.page(status, "Edit "+o.Path, views.EditRecordPage(o, form, overwrites))
	}
	typed.Body = textdiff.Retyped(o.Body, form.Get("body"))
	typed.Fields, err = typedRecordFields(form)
	if err := cmp.Or(whyNotEditable(v, o), err); err != nil {
		return v.invalid(form, err, show)
	}
	address, stale := views.RecordURL(v.org.Org, &o.Head), form.Get("sha") != o.Digest
	switch {
	case typed.Body == o.Body && bytes.Equal(typed.Fields, o.Fields) && stale: // such as a form that was sent twice
		return v.done(address, "Saved.")
	case stale:
		section, _ := record.Compare(&o.Document, &typed, false)
		section.Says = "From the record as it stands now to your text."
		overwrites = &change.Preview{Sections: []change.Section{section}}
		form.Set("sha", o.Digest)
		return v.invalid(form, fault.Conflict(record.CodeStale,
			"The record changed while you were editing, so nothing was saved. Your text is kept below. Take in what you want to keep, then choose Overwrite."), show)
	}
	answer, err := p.gate.Do(v.ctx(), v.credential(), change.Change{
		Op: change.OpUpdate, Path: o.Path, ExpectedSHA: o.Digest, Body: &typed.Body, Fields: typed.Fields,
	})
	switch {
	case err != nil:
		return v.invalid(form, inRecordPageWords(err), show)
	case answer.Because == policy.BecauseUnchanged:
		return v.done(address, "Nothing was changed.")
	}
	return v.done(address, "Saved.")
}
