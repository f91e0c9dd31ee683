package console

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"countersign/internal/fault"
	"countersign/internal/id"
)

const (
	openFormPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'"
	contentPolicy = openFormPolicy + "; form-action 'self'"
)

// audience is who may open a route.
type audience int

const (
	members audience = iota
	accounts
	anyone
)

type handler func(*visit) error

// routes adds pages for one audience.
type routes struct {
	console  *Console
	echo     *echo.Echo
	audience audience
	prefix   string
}

func (r routes) GET(path string, h handler) {
	r.add(http.MethodGet, path, h)
	r.add(http.MethodHead, path, h)
}

func (r routes) POST(path string, h handler) { r.add(http.MethodPost, path, h) }

func (r routes) add(method, path string, h handler) {
	r.echo.Add(method, r.prefix+path, r.console.serve(r.audience, h))
}

func (c *Console) serve(who audience, h handler) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		header := ctx.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		v := &visit{Context: ctx, console: c}
		if err := v.run(who, h); err != nil {
			return v.problem(err)
		}
		return nil
	}
}

func (v *visit) run(who audience, h handler) error {
	if v.console.origins.Check(v.Request()) != nil {
		return fault.Forbidden("cross-origin", "This form was sent from another site, so nothing was done. Open the page here and send it again.")
	}
	if err := v.loadSession(); err != nil {
		return err
	}
	if who != anyone && v.account.ID.IsZero() {
		return v.redirect(v.signInURL())
	}
	if who == members {
		orgID, _ := id.Parse[id.Org](v.Param("org")) // a malformed id is nobody's org
		if v.org = v.membership(orgID); v.org.Org.IsZero() {
			return fault.NotFound("page")
		}
	}
	if err := v.parseForm(); err != nil {
		return err
	}
	return h(v)
}

// signInURL leads back to this page, or to the page whose form this is.
func (v *visit) signInURL() string {
	next := v.Request().URL.RequestURI()
	if v.Request().Method == http.MethodPost {
		next = v.referrer()
	}
	if next == "/" {
		return "/login"
	}
	return "/login?" + url.Values{"next": {next}}.Encode()
}
