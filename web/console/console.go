// Package console is the door for people: pages rendered on the server, which work without a script.
//
// To add a page, write its template in views and a file here with a Mount method that cmd calls after Mount:
//
//	func (c *Console) MountThings(things *thing.Service) {
//		p := thingPages{things}
//		c.org.GET("/things", p.list) // at /o/{org}/things
//		c.org.POST("/things", p.add)
//	}
//
//	func (p thingPages) add(v *visit) error {
//		form := v.form()
//		if err := p.things.Add(v.ctx(), form.Get("name")); err != nil {
//			return v.invalid(form, err, p.show) // show(v, status, form) renders the form again
//		}
//		return v.done(v.orgURL("things"), "Added.")
//	}
//
// Routes on c.org are for members, those on c.signedIn for any account, and those on c.public for anyone.
// A handler reads with v.read and sends a change through the gate with v.submit.
// It answers with v.page, v.bare, v.done or v.redirect. An error that it returns becomes a page:
// a fault shows its message, and any other error is logged. The path decides which nav link is current,
// and a page under /settings gets the side nav. A form that must not act twice holds views.Once and uses v.once.
package console

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/alexedwards/scs/v2"
	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/once"
	"countersign/static"
)

// Config is what every page needs.
type Config struct {
	Sessions scs.Store
	Forms    *once.Store
	Accounts *account.Store
	Reader   *access.Reader
	Gate     *gate.Gate
	BaseURL  string // where people and agents reach this server, with no trailing slash
	Log      *slog.Logger
}

// Console serves the pages.
type Console struct {
	config   Config
	sessions *scs.SessionManager
	origins  *http.CrossOriginProtection

	public, signedIn, org routes
}

// New returns a Console with no routes yet.
func New(config Config) (*Console, error) {
	base, err := url.Parse(config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("base URL: %w", err)
	}
	origins := http.NewCrossOriginProtection()
	if err := origins.AddTrustedOrigin(base.Scheme + "://" + base.Host); err != nil {
		return nil, fmt.Errorf("base URL: %w", err)
	}
	return &Console{config: config, sessions: newSessions(config.Sessions, base.Scheme == "https"), origins: origins}, nil
}

// Mount adds the assets, the pages for signing in, and the page for a path that no door has.
func (c *Console) Mount(e *echo.Echo) {
	c.public = routes{console: c, echo: e, audience: anyone}
	c.signedIn = routes{console: c, echo: e, audience: accounts}
	c.org = routes{console: c, echo: e, audience: members, prefix: "/o/:org"}

	for _, asset := range []static.Asset{static.Stylesheet, static.Script, static.Icon} {
		e.GET(asset.URL, echo.WrapHandler(asset))
	}
	notFound := func(*visit) error { return fault.NotFound("page") }
	c.public.add(echo.RouteNotFound, "/*", notFound)
	c.org.add(echo.RouteNotFound, "/*", notFound)

	c.public.GET("/setup", showSetup)
	c.public.POST("/setup", setUp)
	c.public.GET("/login", showSignIn)
	c.public.POST("/login", signIn)
	c.public.POST("/logout", signOut)
	c.signedIn.GET("/", home)
	c.org.GET("", home)
}
