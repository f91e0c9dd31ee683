package console

import (
	"context"
	"net/http"
	"strconv"

	"countersign/internal/browse"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/undo"
	"countersign/views"
)

func (p recordPages) history(v *visit, o *browse.Opened) error {
	before, _ := strconv.Atoi(v.QueryParam("before")) // anything else is the first page
	versions, next, err := p.browser.Versions(v.ctx(), o, before, recordsPerPage)
	if err != nil {
		return err
	}
	var firstURL, nextURL string
	if before != 0 {
		firstURL = v.Request().URL.Path
	}
	if next != 0 {
		nextURL = v.Request().URL.Path + "?before=" + strconv.Itoa(next)
	}
	return v.page(http.StatusOK, "History of "+o.Path, views.RecordHistoryPage(o, versions, firstURL, nextURL))
}

func (p recordPages) version(v *visit, o *browse.Opened) error {
	number, _ := strconv.Atoi(v.Param("version")) // no version is 0
	version, err := p.browser.Version(v.ctx(), o, number)
	if err != nil {
		return err
	}
	changes, err := p.browser.Changes(v.ctx(), o, version)
	if err != nil {
		return err
	}
	diff := views.DiffView{Expanded: v.QueryParam("context") == "all", ExpandURL: v.Request().URL.Path + "?context=all"}
	return v.page(http.StatusOK, "Version "+strconv.Itoa(number)+" of "+o.Path, views.RecordVersionPage(o, version, changes, diff))
}

func (p recordPages) undo(v *visit, o *browse.Opened) error {
	changeID, err := id.Parse[id.Event](v.FormValue("change"))
	if err != nil {
		return fault.NotFound("change")
	}
	_, err = v.once(func(ctx context.Context) (string, error) {
		answer, err := p.gate.Do(ctx, v.credential(), undo.One(changeID))
		return answer.ChangeID.String(), err
	})
	if err != nil {
		return err
	}
	return v.done(v.orgURL("record", o.ID.String(), "history"), "Undone.")
}
