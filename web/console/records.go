package console

import (
	"net/http"
	"strings"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/views"
)

const recordsPerPage = 50

// MountRecords adds the pages that browse, search, read and change records.
func (c *Console) MountRecords(browser *browse.Browser) {
	p := recordPages{c.config.Gate, browser}
	c.org.GET("/records", p.list)
	c.org.GET("/records/*", p.readPath)
	c.org.GET("/record/new", p.showNew)
	c.org.POST("/record/new", p.create)
	c.org.GET("/record/:id", p.with(p.read))
	c.org.GET("/record/:id/edit", p.with(p.showEdit))
	c.org.POST("/record/:id/edit", p.with(p.edit))
	c.org.GET("/record/:id/history", p.with(p.history))
	c.org.GET("/record/:id/history/:version", p.with(p.version))
	c.org.POST("/record/:id/undo", p.with(p.undo))
	c.org.POST("/record/:id/verify", p.with(p.verify))
	c.org.POST("/record/:id/restore", p.with(p.restore))
	for _, op := range views.RecordOps {
		page := recordOpPage{p, op}
		c.org.GET("/record/:id/"+string(op.Op), p.with(page.show))
		c.org.POST("/record/:id/"+string(op.Op), p.with(page.submit))
	}
}

type recordPages struct {
	gate    *gate.Gate
	browser *browse.Browser
}

// with opens the record whose id is in the path.
func (p recordPages) with(page func(*visit, *browse.Opened) error) handler {
	return func(v *visit) error {
		recordID, err := pathID[id.Record](v, "record")
		if err != nil {
			return err
		}
		opened, err := p.browser.Open(v.ctx(), v.credential(), recordID)
		if err != nil {
			return err
		}
		return page(v, opened)
	}
}

func (p recordPages) list(v *visit) (err error) {
	form := views.Form{Values: v.QueryParams()}
	list := &views.RecordList{Folder: strings.Trim(form.Get("folder"), "/ ")}
	if list.View, err = v.read(nil); err != nil {
		return err
	}
	query := browse.Query{Text: form.Trimmed("q"), Folder: list.Folder, Kind: form.Get("kind"), After: form.Get("after"), Limit: recordsPerPage}
	if query.Deleted = form.Get("status") == views.DeletedRecords; !query.Deleted {
		query.Status = change.Status(form.Get("status"))
	}
	if list.Filtered = query.Text+query.Kind+form.Get("status") != ""; list.Filtered {
		list.Page, err = p.browser.List(v.ctx(), list.View, query)
	} else {
		list.Page, err = p.browser.Contents(v.ctx(), list.View, query.Folder, query.After, query.Limit)
	}
	show := func(v *visit, status int, form views.Form) error {
		list.Form = form
		return v.page(status, "Records", views.RecordsPage(list))
	}
	if err != nil {
		return v.invalid(form, err, show)
	}
	return show(v, http.StatusOK, form)
}

// readPath also follows what links between Markdown files name: a file's extension, or a folder.
func (p recordPages) readPath(v *visit) error {
	_, path, _ := strings.Cut(v.Request().URL.Path, "/records/")
	if path == "" || strings.HasSuffix(path, "/") {
		return v.redirect(views.RecordFolderURL(v.org.Org, strings.Trim(path, "/")))
	}
	opened, err := p.browser.OpenPath(v.ctx(), v.credential(), path)
	if name, isFile := strings.CutSuffix(path, ".md"); isFile && fault.Has(err, fault.CodeNotFound) {
		opened, err = p.browser.OpenPath(v.ctx(), v.credential(), name)
	}
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, opened.Path, views.RecordPage(opened))
}

func (recordPages) read(v *visit, o *browse.Opened) error {
	if o.Live() {
		return v.redirect(views.RecordURL(v.org.Org, &o.Head))
	}
	return v.page(http.StatusOK, o.Path, views.RecordPage(o))
}
