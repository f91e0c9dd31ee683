package console

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/kind"
	"countersign/views"
)

type kindPages struct{}

// MountKinds adds the Kinds tab of Settings.
func (c *Console) MountKinds() {
	p := kindPages{}
	c.org.GET("/settings/kinds", p.list)
	c.org.GET("/settings/kinds/new", opened(p.showNew))
	c.org.POST("/settings/kinds/new", p.add)
	c.org.GET("/settings/kinds/edit", opened(p.showKind))
	c.org.POST("/settings/kinds/edit", p.alter)
}

func (p kindPages) kinds(v *visit) (a views.Administration, kinds []kind.Kind, err error) {
	a, _, err = readAdministration(v, func(b *change.Batch) { kind.QueueList(b, v.org.Org, &kinds) })
	return a, kinds, err
}

func (p kindPages) list(v *visit) error {
	a, kinds, err := p.kinds(v)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Kinds", views.KindsPage(a, kinds))
}

func (p kindPages) showNew(v *visit, status int, form views.Form) error {
	a, _, err := readAdministration(v, nil)
	if err := cmp.Or(err, formFor(change.Editor, a, "add a kind")); err != nil {
		return err
	}
	return v.page(status, "Add a kind", views.NewKindPage(a, form))
}

// showKind shows the stored kind unless the form was sent.
func (p kindPages) showKind(v *visit, status int, form views.Form) error {
	a, kinds, err := p.kinds(v)
	found := kind.Find(kinds, v.QueryParam("name"))
	if err != nil || found == nil {
		return cmp.Or[error](err, fault.NotFound("kind"))
	}
	if form.Values == nil {
		form.Set("schema", change.Readable(found.Schema))
		form.Tick("structural", found.Structural)
	}
	return v.page(status, "Kind "+found.Name, views.KindPage(a, form, found.Name))
}

func (p kindPages) add(v *visit) error {
	form := v.form()
	_, err := v.once(func(ctx context.Context) (string, error) {
		v.SetRequest(v.Request().WithContext(ctx))
		_, kinds, err := p.kinds(v)
		if err != nil {
			return "", err
		}
		if found := kind.Find(kinds, form.Get("name")); found != nil {
			return "", fault.Invalid("name", "There is already a kind named %s. Choose another name, or open that one from the list.", found.Name)
		}
		return "", p.define(v, form.Get("name"), form)
	})
	if err != nil {
		return v.invalid(form, err, p.showNew)
	}
	return v.done(v.orgURL("settings", "kinds"), "The kind is added.")
}

func (p kindPages) alter(v *visit) error {
	form := v.form()
	if err := p.define(v, v.QueryParam("name"), form); err != nil {
		return v.invalid(form, err, p.showKind)
	}
	return v.done(v.orgURL("settings", "kinds"), "The kind is saved.")
}

func (p kindPages) define(v *visit, name string, form views.Form) (err error) {
	patch := kind.Patch{Name: name, Schema: jsontext.Value("null"), Structural: new(form.Checked("structural"))}
	if typed := strings.TrimSpace(strings.TrimPrefix(form.Get("schema"), "\ufeff")); typed != "" {
		if patch.Schema, err = change.ParseObject("schema", jsontext.Value(typed)); err != nil {
			return err
		}
	}
	return v.submit(change.With(change.OpDefineKind, patch))
}
