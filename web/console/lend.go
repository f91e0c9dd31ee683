package console

import (
	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"countersign/internal/account"
	"countersign/views"
)

// SignedIn gives another door's page the console's session, sign-in, cross-origin check, headers and error pages.
// The page's forms may lead on to another site, as consent does. It is given the org last opened first.
func (c *Console) SignedIn(page func(echo.Context, account.Account, []account.Membership) error) echo.HandlerFunc {
	return c.serve(accounts, func(v *visit) error {
		v.Response().Header().Set("Content-Security-Policy", openFormPolicy)
		return page(v.Context, v.account, v.lastOpenedFirst())
	})
}

// Render sends another door's page in the bare layout.
func (*Console) Render(ctx echo.Context, status int, title string, page templ.Component) error {
	return render(ctx, status, views.Bare(title, page))
}

// Fail answers another door's request with the page for an error, whether or not anybody is signed in.
func (c *Console) Fail(ctx echo.Context, err error) error {
	return c.serve(anyone, func(*visit) error { return err })(ctx)
}
