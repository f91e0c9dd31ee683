package console

import (
	"context"
	"net/http"
	"time"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/undo"
	"countersign/views"
)

// undoSince reads the time from which to undo. The zero time is all.
func undoSince(form views.Form) (time.Time, error) {
	if form.Trimmed("since") == "" {
		return time.Time{}, nil
	}
	since, err := time.Parse(views.SinceLayout, form.Trimmed("since"))
	if err != nil {
		return since, fault.Invalid("since", "since must be a date and a time, such as 2027-01-31T09:30.")
	}
	return since, nil
}

func (p accessPages) previewUndo(v *visit) error {
	return p.showUndo(v, http.StatusOK, views.Form{Values: v.QueryParams()})
}

func (p accessPages) showUndo(v *visit, status int, form views.Form) error {
	view, c, err := connectionInPath(v)
	if err != nil {
		return err
	}
	since, err := undoSince(form)
	if err != nil {
		form.Errors = fieldErrors(err)
		return v.page(http.StatusUnprocessableEntity, "Undo changes", views.UndoConnection(view.Org, c, nil, form))
	}
	report, err := p.undoer.Preview(v.ctx(), v.credential(), c.ID, since)
	if err != nil {
		return err
	}
	return v.page(status, "Undo changes", views.UndoConnection(view.Org, c, &report, form))
}

func (p accessPages) undoConnection(v *visit) error {
	connectionID, err := pathID[id.Connection](v, "connection")
	if err != nil {
		return err
	}
	form := v.form()
	message, err := v.once(func(ctx context.Context) (string, error) {
		since, err := undoSince(form)
		if err != nil {
			return "", err
		}
		report, err := p.undoer.Previewed(ctx, v.credential(), connectionID, since, form.Get("digest"))
		return undoneInWords(report), err
	})
	if err != nil {
		return v.invalid(form, err, p.showUndo)
	}
	return v.done(v.orgURL("connect", connectionID.String(), "undo")+"?since="+form.Trimmed("since"), message)
}

func undoneInWords(report undo.Report) string {
	message := "Undid " + views.Plural(len(report.Undone), "change") + "."
	if len(report.Skipped) > 0 {
		message += " " + views.Plural(len(report.Skipped), "change") + " stayed."
	}
	if report.Later > 0 {
		message += " The connection has made " + views.Plural(report.Later, "more change") + " since the preview, which this did not undo."
	}
	return message
}
