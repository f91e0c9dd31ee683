package console

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
	"countersign/internal/record"
	"countersign/internal/undo"
	"countersign/views"
)

var errRecordChanged = fault.Conflict(record.CodeStale, "The record has changed since you opened it, so nothing was done. Check it, and try again.")

// inRecordPageWords rewords the conflicts whose messages name inputs of the API.
func inRecordPageWords(err error) error {
	switch {
	case fault.Has(err, record.CodeStale):
		return errRecordChanged
	case fault.Has(err, record.CodePathTaken):
		return fault.Conflict(record.CodePathTaken, "A record is already at that path. Choose a free one.").On("to")
	}
	return err
}

// act makes a change to the version of the record that the form showed.
func (p recordPages) act(ctx context.Context, v *visit, o *browse.Opened, c change.Change) error {
	if v.FormValue("sha") != o.Digest || !o.AtPath && c.RecordID.IsZero() {
		return errRecordChanged
	}
	c.Path, c.ExpectedSHA = o.Path, o.Digest
	_, err := p.gate.Do(ctx, v.credential(), c)
	return inRecordPageWords(err)
}

func (p recordPages) verify(v *visit, o *browse.Opened) error {
	if err := p.act(v.ctx(), v, o, change.Change{Op: change.OpVerify, RecordID: o.ID}); err != nil {
		return err
	}
	return v.done(v.orgURL("record", o.ID.String()), "Verified.")
}

// restore makes an archived record a draft, and undoes a deletion. What left in another way comes back as a new record.
func (p recordPages) restore(v *visit, o *browse.Opened) (err error) {
	switch {
	case o.Live(): // the form was sent twice
	case !o.Deleted:
		err = p.act(v.ctx(), v, o, change.Change{Op: change.OpSetStatus, Status: change.Draft})
	case o.Latest.Op == change.OpDelete:
		err = v.submit(undo.One(o.Latest.Change))
	case o.Purged:
		err = errRecordChanged
	default:
		err = v.submit(change.Change{Op: change.OpCreate, Path: o.Path, Kind: o.Kind, Body: &o.Body, Fields: o.Fields, Visibility: o.Visibility})
	}
	if err != nil {
		return err
	}
	return v.done(views.RecordPathURL(v.org.Org, o.Path), "Restored.")
}

// recordOpPage is the page of one of the rarer ops.
type recordOpPage struct {
	recordPages
	op views.RecordOp
}

func (p recordOpPage) show(v *visit, o *browse.Opened) error {
	if !p.op.Offered(o) {
		return cmp.Or(needRecordEditor(v), error(fault.Conflict(record.CodeWrongState, "“%s” does not apply to %s as it stands now.", p.op.Label, o.Path)))
	}
	var form views.Form
	form.Set("status", string(o.Status))
	form.Set("visibility", string(o.Visibility))
	form.Set("kind", o.Kind)
	form.Set("to", map[change.Op]string{change.OpMove: o.Path, change.OpCancel: o.Path + "-credit-note"}[p.op.Op])
	return p.render(v, o, http.StatusOK, form)
}

func (p recordOpPage) render(v *visit, o *browse.Opened, status int, form views.Form) error {
	return v.page(status, p.op.Label+": "+o.Path, views.RecordOpPage(o, p.op, form))
}

func (p recordOpPage) submit(v *visit, o *browse.Opened) error {
	form := v.form()
	address, err := v.once(func(ctx context.Context) (string, error) {
		c, err := p.changeOf(form, o)
		if err != nil {
			return "", err
		}
		address := v.orgURL("record", o.ID.String())
		if into, err := change.ParsePath("to", c.To); err == nil && c.Op == change.OpMerge {
			address = views.RecordPathURL(v.org.Org, into)
		}
		return address, p.act(ctx, v, o, c)
	})
	if err != nil {
		return v.invalid(form, err, func(v *visit, status int, form views.Form) error { return p.render(v, o, status, form) })
	}
	return v.done(address, p.op.Done)
}

func (p recordOpPage) changeOf(form views.Form, o *browse.Opened) (c change.Change, err error) {
	c = change.Change{
		Op: p.op.Op, To: form.Get("to"), Kind: form.Get("kind"), Reason: form.Get("reason"),
		Status: change.Status(form.Get("status")), Visibility: policy.Visibility(form.Get("visibility")),
	}
	if form.Trimmed("fields") != "" {
		c.Fields, err = typedRecordFields(form)
	}
	if c.Op == change.OpPurge {
		c.RecordID = o.ID
		if typed, _ := change.ParsePath("confirm", form.Get("confirm")); change.KeyOf(typed) != o.Key {
			err = fault.Invalid("confirm", "Type %s to confirm.", o.Path)
		}
	}
	return c, err
}
