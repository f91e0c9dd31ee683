package console

import "github.com/labstack/echo/v4"

// Fail answers another door's request with the page for an error, whether or not anybody is signed in.
func (c *Console) Fail(ctx echo.Context, err error) error {
	return c.serve(anyone, func(*visit) error { return err })(ctx)
}
