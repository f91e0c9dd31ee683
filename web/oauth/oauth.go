// Package oauth is the door through which a client gets a connection: OAuth 2.1's endpoints, and the pages for consent.
package oauth

import (
	"log/slog"
	"net/http"
	"net/netip"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/agent"
	"countersign/internal/authority"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/grant"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

// The paths that the metadata names.
const (
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	registerPath  = "/oauth/register"
	revokePath    = "/oauth/revoke"
	devicePath    = "/oauth/device"
	verifyPath    = "/device"
)

// Pages is what the console lends: its session, its layout, its error page and its replay.
type Pages interface {
	SignedIn(page func(echo.Context, account.Account, []account.Membership) error) echo.HandlerFunc
	Render(ctx echo.Context, status int, title string, page templ.Component) error
	Fail(ctx echo.Context, err error) error
	ModeReplay(posted *http.Request, person access.Credential, existing *agent.Agent, mode policy.WriteMode, cancelURL string) (templ.Component, error)
}

// Door serves OAuth.
type Door struct {
	Authority *authority.Authority
	Pages     Pages
	BaseURL   string
	Log       *slog.Logger
}

// Mount adds the routes.
func (d *Door) Mount(e *echo.Echo) {
	for _, resource := range []string{"", "/mcp", "/mcp/"} {
		e.Any("/.well-known/oauth-protected-resource"+resource, endpoint(d, http.MethodGet, http.StatusOK, d.resourceMetadata))
		e.Any("/.well-known/oauth-authorization-server"+resource, endpoint(d, http.MethodGet, http.StatusOK, d.serverMetadata))
	}
	for _, rest := range []string{"/.well-known/*", "/mcp/.well-known/*"} {
		e.Any(rest, endpoint(d, http.MethodGet, http.StatusOK, func(echo.Context) (struct{}, error) { return struct{}{}, fault.NotFound("document") }))
	}
	e.Any(registerPath, endpoint(d, http.MethodPost, http.StatusCreated, func(c echo.Context) (authority.Registration, error) {
		return d.Authority.Register(c.Request().Context(), source(c), c.Request().Body)
	}))
	e.Any(tokenPath, endpoint(d, http.MethodPost, http.StatusOK, asClient(d, d.token)))
	e.Any(revokePath, endpoint(d, http.MethodPost, http.StatusOK, asClient(d, d.revoke)))
	e.Any(devicePath, endpoint(d, http.MethodPost, http.StatusOK, asClient(d, d.startDevice)))

	pageMethods := []string{http.MethodGet, http.MethodPost}
	e.Match(pageMethods, authorizePath, d.authorize)
	e.Match(pageMethods, verifyPath, d.Pages.SignedIn(d.verifyDevice))
}

// endpoint serves JSON to any origin. That is safe because no endpoint reads a cookie.
func endpoint[Out any](d *Door, method string, status int, handle func(echo.Context) (Out, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Cache-Control", "no-store")
		switch c.Request().Method {
		case method:
		case http.MethodOptions:
			header.Set("Access-Control-Allow-Methods", method)
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version, *")
			header.Set("Access-Control-Max-Age", "86400")
			return c.NoContent(http.StatusNoContent)
		default:
			header.Set("Allow", method+", OPTIONS")
			return d.fail(c, fault.New(http.StatusMethodNotAllowed, grant.InvalidRequest, "Use %s.", method))
		}
		out, err := handle(c)
		if err != nil {
			return d.fail(c, err)
		}
		return c.JSONBlob(status, change.Encode(out))
	}
}

type errorBody struct {
	Code        fault.Code `json:"error"`
	Description string     `json:"error_description"`
}

func (d *Door) fail(c echo.Context, err error) error {
	problem := wire.ProblemOf(err)
	body := errorBody{problem.Code, description(problem.Detail)}
	switch {
	case problem.Status == http.StatusUnauthorized:
		c.Response().Header().Set("WWW-Authenticate", `Basic realm="Countersign"`)
	case problem.Status == http.StatusTooManyRequests:
		body.Code = "too_many_requests"
	case problem.Status >= http.StatusInternalServerError && c.Request().Context().Err() == nil:
		body.Code = "server_error"
		d.Log.ErrorContext(c.Request().Context(), "OAuth request failed", "route", c.Path(), "error", err)
	}
	return c.JSONBlob(problem.Status, change.Encode(body))
}

// description keeps to the characters that RFC 6749 allows in error_description.
func description(message string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '?'
		}
		return r
	}, message)
}

func source(c echo.Context) netip.Addr {
	address, _ := netip.ParseAddr(c.RealIP()) // those with no address share a count
	return address
}
