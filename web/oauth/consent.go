package oauth

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/authority"
	"countersign/internal/fault"
	"countersign/internal/mint"
	"countersign/internal/policy"
	"countersign/views"
)

// question is who asks for consent, and what follows each answer.
type question struct {
	asker views.Asker
	allow func(authority.Consent) error
	deny  func() error
}

// consent shows the page and takes its form. The client's request stays in the query, and the person's choices are the body.
func (d *Door) consent(c echo.Context, person account.Account, orgs []account.Membership, q question) error {
	posted := c.Request().Method == http.MethodPost
	form := views.Form{Values: c.Request().PostForm}
	if posted && form.Values.Has("deny") {
		return q.deny()
	}
	page := views.Consent{Asker: q.asker, Account: person, Action: c.Request().URL.RequestURI()}
	if len(orgs) == 0 {
		return d.Pages.Render(c, http.StatusForbidden, "Connect", views.ConsentWithoutOrg(page))
	}
	named := cmp.Or(form.Get("org"), c.QueryParam("org"), orgs[0].Org.String())
	chosen := slices.IndexFunc(orgs, func(m account.Membership) bool { return m.Org.String() == named })
	if chosen < 0 {
		return fault.NotFound("org")
	}
	session := access.ForSession(orgs[chosen].Org, person.ID).InGeneration(person.Generation)
	view, existing, err := d.Authority.Standing(c.Request().Context(), session, person.ID, q.asker.Agent)
	if err != nil {
		return err
	}
	page.Org, page.Person, page.Orgs, page.Existing = view.Org, view.Person, orgLinks(c, orgs, chosen), existing
	title := "Connect " + q.asker.Agent
	if !posted {
		return d.Pages.Render(c, http.StatusOK, title, views.ConsentPage(page, page.Preselected()))
	}
	request := mint.Request{
		Agent: q.asker.Agent, Scope: policy.Scope(form.Get("scope")),
		WriteMode: policy.WriteMode(form.Get("write_mode")), Untrusted: form.Checked("untrusted"),
	}
	switch replay, err := d.Pages.ModeReplay(c.Request(), session, existing, request.WriteMode, page.Action); {
	case err != nil:
		return err
	case replay != nil:
		return d.Pages.Render(c, http.StatusOK, views.ReplayTitle, replay)
	}
	err = q.allow(authority.Consent{Session: session, Request: request})
	refusal, ok := fault.As(err)
	if !ok || refusal.Field == "" {
		return err
	}
	form.Errors = []views.FieldError{{Field: refusal.Field, Message: refusal.Message}}
	return d.Pages.Render(c, http.StatusBadRequest, title, views.ConsentPage(page, form))
}

// orgLinks lead to the same request in each org, so that the choices shown are always those of the org chosen.
func orgLinks(c echo.Context, orgs []account.Membership, chosen int) []views.Link {
	links := make([]views.Link, len(orgs))
	query := maps.Clone(c.QueryParams())
	for i, org := range orgs {
		query.Set("org", org.Org.String())
		links[i] = views.Link{Label: org.Name, URL: c.Path() + "?" + query.Encode(), Current: i == chosen}
	}
	return links
}
