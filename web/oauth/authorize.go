package oauth

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"

	"github.com/labstack/echo/v4"

	"countersign/internal/account"
	"countersign/internal/authority"
	"countersign/internal/fault"
	"countersign/internal/grant"
	"countersign/views"
)

var s256Challenge = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

// authorization is a request whose client and redirect URI are known to belong together.
type authorization struct {
	*Door
	client   *grant.Client
	redirect *url.URL
	query    url.Values
}

// authorize sends nothing to an address that the client did not register, and nothing at all before somebody has signed in.
func (d *Door) authorize(c echo.Context) error {
	query := c.QueryParams()
	client, err := d.Authority.Client(c.Request().Context(), source(c), query.Get("client_id"))
	if err != nil {
		return d.Pages.Fail(c, err)
	}
	redirect, registered := client.Redirect(query.Get("redirect_uri"))
	if !registered {
		return d.Pages.Fail(c, grant.Refuse(grant.InvalidRedirectURI,
			"This link would send the answer to an address that its client did not register, so nothing was sent. Start again from the client."))
	}
	return d.Pages.SignedIn(authorization{d, client, redirect, query}.ask)(c)
}

func (a authorization) check() error {
	switch {
	case a.query.Get("response_type") != "code":
		return grant.Refuse(grant.UnsupportedResponseType, "response_type must be code.")
	case a.query.Get("code_challenge_method") != "S256" || !s256Challenge.MatchString(a.query.Get("code_challenge")):
		return grant.Refuse(grant.InvalidRequest, "PKCE is required: send a code_challenge with code_challenge_method S256.")
	}
	return a.checkParameters(a.query)
}

func (a authorization) ask(c echo.Context, person account.Account, orgs []account.Membership) error {
	if refusal, ok := fault.As(a.check()); ok {
		return a.refuse(c, refusal.Code, refusal.Message)
	}
	asker := views.Asker{Agent: a.client.Name, Scope: authority.AskedScope(a.query.Get("scope")), Redirect: a.redirect}
	if grant.IsDocumentURL(a.client.ID) {
		asker.Document, _ = url.Parse(a.client.ID)
	}
	return a.consent(c, person, orgs, question{
		asker: asker,
		deny:  func() error { return a.refuse(c, grant.AccessDenied, "The person chose Deny.") },
		allow: func(consent authority.Consent) error {
			code, err := a.Authority.Allow(c.Request().Context(), consent,
				a.client.ID, cmp.Or(a.query.Get("redirect_uri"), a.client.RedirectURIs[0]), a.query.Get("code_challenge"))
			if err != nil {
				return err
			}
			return a.answer(c, url.Values{"code": {code}})
		},
	})
}

func (a authorization) refuse(c echo.Context, code fault.Code, message string) error {
	return a.answer(c, url.Values{"error": {string(code)}, "error_description": {description(message)}})
}

// answer leaves the redirect URI's own query as the client wrote it.
func (a authorization) answer(c echo.Context, values url.Values) error {
	values.Set("iss", a.BaseURL)
	if a.query.Has("state") {
		values.Set("state", a.query.Get("state"))
	}
	to := *a.redirect
	if to.RawQuery != "" {
		to.RawQuery += "&"
	}
	to.RawQuery += values.Encode()
	return c.Redirect(http.StatusSeeOther, to.String())
}
