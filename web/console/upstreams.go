package console

import (
	"context"
	"net/http"
	"strings"

	"countersign/internal/access"
	"countersign/internal/dispatch"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/upstream"
	"countersign/views"
)

type upstreamPages struct{ gateway *dispatch.Dispatcher }

// MountUpstreams adds the Settings tab for upstreams, and the page that signing in to one comes back to.
func (c *Console) MountUpstreams(gateway *dispatch.Dispatcher) {
	p := upstreamPages{gateway}
	c.org.GET("/settings/upstreams", p.list)
	c.org.GET("/settings/upstreams/new", opened(p.showNew))
	c.org.POST("/settings/upstreams/new", p.add)
	c.org.GET("/settings/upstreams/:id", opened(p.show))
	c.org.POST("/settings/upstreams/:id/tools", p.confirm)
	c.org.POST("/settings/upstreams/:id/agents", p.give)
	c.org.POST("/settings/upstreams/:id/check", p.check)
	c.org.POST("/settings/upstreams/:id/sign-in", p.beginSignIn)
	c.org.GET("/settings/upstreams/:id/credential", opened(p.showCredential))
	c.org.POST("/settings/upstreams/:id/credential", p.replaceCredential)
	c.org.GET("/settings/upstreams/:id/remove", p.askRemove)
	c.org.POST("/settings/upstreams/:id/remove", p.remove)
	c.signedIn.GET(dispatch.CallbackPath, p.finishSignIn)
}

func (p upstreamPages) list(v *visit) error {
	view, listed, err := p.gateway.List(v.ctx(), v.credential())
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Upstreams", views.UpstreamsPage(view.Org.ID, listed, view.Person.Administers()))
}

func mayManageUpstreams(view *access.View, err error) error {
	if err == nil && !view.Person.Administers() {
		return dispatch.ErrNotManager
	}
	return err
}

func (p upstreamPages) showNew(v *visit, status int, form views.Form) error {
	if err := mayManageUpstreams(v.read(nil)); err != nil {
		return err
	}
	fillForm(&form, map[string]string{"auth": string(upstream.ByHeaders)})
	page := views.NewUpstreamPage(v.org.Org, p.gateway.Commands.For(v.org.Org), p.gateway.BaseURL+dispatch.CallbackPath, form)
	return v.page(status, "Add an upstream", page)
}

// upstreamCredential reads the fields that go with one way of reaching an upstream, and takes the secret ones out of the form.
func upstreamCredential(form *views.Form, auth upstream.Auth) (credential dispatch.Credential, err error) {
	lines := strings.TrimPrefix(form.Get("headers"), "\ufeff")
	form.Values.Del("headers")
	switch auth {
	case upstream.ByCommand:
		return credential, nil
	case upstream.ByOAuth:
		return dispatch.Credential{ClientID: form.Get("client_id"), ClientSecret: form.Get("client_secret"), Scope: form.Get("scope")}, nil
	default:
		credential.Headers = map[string]string{}
	}
	for line := range strings.Lines(lines) {
		name, value, found := strings.Cut(line, ":")
		switch _, repeated := credential.Headers[name]; {
		case strings.TrimSpace(line) == "":
		case !found || repeated:
			return credential, fault.Invalid("headers", "Write each header once, on a line of its own, as Name: value.")
		default:
			credential.Headers[name] = value
		}
	}
	return credential, nil
}

func (p upstreamPages) add(v *visit) (err error) {
	form := v.form()
	addition := dispatch.Addition{Name: form.Get("name"), Auth: upstream.Auth(form.Get("auth"))}
	if addition.Auth == upstream.ByCommand {
		addition.Command = form.Get("command")
	} else {
		addition.URL = form.Get("url")
	}
	if addition.Credential, err = upstreamCredential(&form, addition.Auth); err != nil {
		return v.invalid(form, err, p.showNew)
	}
	added, err := v.once(func(ctx context.Context) (string, error) {
		added, err := p.gateway.Add(ctx, v.credential(), addition)
		return added.String(), err
	})
	if err != nil {
		return v.invalid(form, err, p.showNew)
	}
	return v.done(v.orgURL("settings", "upstreams", added), "Upstream added.")
}

// upstreamOf is zero, which names nothing, for a malformed id.
func upstreamOf(v *visit) id.Upstream {
	upstreamID, _ := id.Parse[id.Upstream](v.Param("id"))
	return upstreamID
}

func (p upstreamPages) managed(v *visit) (*upstream.Listed, error) {
	view, details, err := p.gateway.Read(v.ctx(), v.credential(), upstreamOf(v))
	if err := mayManageUpstreams(view, err); err != nil {
		return nil, err
	}
	return &details.Listed, nil
}

func (p upstreamPages) showCredential(v *visit, status int, form views.Form) error {
	u, err := p.managed(v)
	if err != nil {
		return err
	}
	return v.page(status, "Replace the credential", views.UpstreamCredentialPage(u, p.gateway.BaseURL+dispatch.CallbackPath, form))
}

func (p upstreamPages) replaceCredential(v *visit) error {
	u, err := p.managed(v)
	if err != nil {
		return err
	}
	form := v.form()
	credential, err := upstreamCredential(&form, u.Auth)
	if err == nil {
		err = p.gateway.ReplaceCredential(v.ctx(), v.credential(), u.ID, credential)
	}
	if err != nil {
		return v.invalid(form, err, p.showCredential)
	}
	return v.done(views.UpstreamURL(u.Org, u.ID), "Credential replaced.")
}

// beginSignIn answers with a link, since a page's forms may not lead to another site.
func (p upstreamPages) beginSignIn(v *visit) error {
	u, err := p.managed(v)
	if err != nil {
		return err
	}
	address, err := p.gateway.BeginSignIn(v.ctx(), v.credential(), u.ID)
	if err != nil {
		return v.invalid(views.Form{}, err, p.show)
	}
	return v.page(http.StatusOK, "Sign in to "+u.Name, views.UpstreamSignInPage(u, address))
}

func (p upstreamPages) finishSignIn(v *visit) error {
	signIn, err := p.gateway.FinishSignIn(v.ctx(), v.account.ID, v.QueryParams())
	if failed, ok := fault.As(err); ok && !signIn.Upstream.IsZero() {
		// The browser comes from another site, so going back must mean the upstream's page.
		v.org = v.membership(signIn.Org)
		problem := views.Problem{Status: failed.Status, Message: failed.Message}
		return v.page(failed.Status, problem.Title(), views.ProblemPage(problem, views.UpstreamURL(signIn.Org, signIn.Upstream)))
	}
	if err != nil {
		return err
	}
	return v.done(views.UpstreamURL(signIn.Org, signIn.Upstream), "Signed in.")
}
