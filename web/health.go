package web

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/singleflight"
)

const readyTimeout = 3 * time.Second

// MountHealth adds /healthz, which answers while the process lives, and /readyz, which needs ping to succeed.
// Anyone may call them, so calls that overlap share one ping.
func MountHealth(e *echo.Echo, ping func(ctx context.Context) error) {
	methods := []string{http.MethodGet, http.MethodHead}
	var pings singleflight.Group
	e.Match(methods, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(methods, "/readyz", func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		_, err, _ := pings.Do("", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), readyTimeout)
			defer cancel()
			return nil, ping(ctx)
		})
		if err != nil {
			return c.String(http.StatusServiceUnavailable, "the database does not answer\n")
		}
		return c.String(http.StatusOK, "ok\n")
	})
}
