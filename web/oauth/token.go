package oauth

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"countersign/internal/authority"
	"countersign/internal/grant"
)

const maxForm = 32 << 10

// asClient reads the form of an endpoint that clients call, and authenticates the client.
func asClient[Out any](d *Door, handle func(echo.Context, *grant.Client, url.Values) (Out, error)) func(echo.Context) (Out, error) {
	return func(c echo.Context) (none Out, err error) {
		request := c.Request()
		request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, maxForm)
		if request.ParseForm() != nil || len(request.PostForm) == 0 && request.ContentLength != 0 {
			return none, grant.Refuse(grant.InvalidRequest, "Send at most %d bytes as application/x-www-form-urlencoded.", maxForm)
		}
		form := request.PostForm
		if err := d.checkParameters(form); err != nil {
			return none, err
		}
		claim := authority.Claim{
			ClientID: form.Get("client_id"), Secret: form.Get("client_secret"), Assertion: form.Get("client_assertion"), Source: source(c),
		}
		if user, password, ok := request.BasicAuth(); ok {
			claim.ClientID, _ = url.QueryUnescape(user) // what cannot be read is no client's id
			claim.Secret = password
		}
		client, err := d.Authority.Authenticate(request.Context(), claim)
		if err != nil {
			return none, err
		}
		return handle(c, client, form)
	}
}

// checkParameters holds what is common to all of a client's requests.
func (d *Door) checkParameters(parameters url.Values) error {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return grant.Refuse(grant.InvalidRequest, "%.50s is sent more than once.", name)
		}
	}
	return d.Authority.CheckResources(parameters["resource"])
}

func (d *Door) token(c echo.Context, client *grant.Client, form url.Values) (authority.Tokens, error) {
	ctx := c.Request().Context()
	switch grant.Type(form.Get("grant_type")) {
	case grant.AuthorizationCode:
		return d.Authority.Exchange(ctx, client, form.Get("code"), form.Get("code_verifier"), form.Get("redirect_uri"))
	case grant.RefreshToken:
		return d.Authority.Refresh(ctx, client, form.Get("refresh_token"))
	case grant.DeviceCode:
		return d.Authority.Poll(ctx, client, form.Get("device_code"))
	default:
		return authority.Tokens{}, grant.Refuse(grant.UnsupportedGrantType, "grant_type must be one of %v.", grant.Types)
	}
}

func (d *Door) revoke(c echo.Context, client *grant.Client, form url.Values) (struct{}, error) {
	return struct{}{}, d.Authority.Revoke(c.Request().Context(), client, form.Get("token"))
}
