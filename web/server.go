// Package web is the HTTP server: what every door shares. cmd mounts the doors on it.
package web

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"countersign/internal/change"
)

// New returns a server with no doors yet. It believes X-Forwarded-For only from this machine and the given proxies.
func New(proxies []netip.Prefix, log *slog.Logger) *echo.Echo {
	trust := []echo.TrustOption{echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, p := range proxies {
		trust = append(trust, echo.TrustIPRange(&net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}))
	}
	e := echo.New()
	e.IPExtractor = echo.ExtractIPFromXFFHeader(trust...)
	e.Use(guard(log))
	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	return e
}

// guard names each request, bounds its body, and turns a panic into a 500.
func guard(log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) (err error) {
			request, response := c.Request(), c.Response()
			response.Header().Set(echo.HeaderXRequestID, rand.Text())
			response.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
			request.Body = http.MaxBytesReader(response.Writer, request.Body, change.MaxRequest)
			defer func() {
				if cause := recover(); cause != nil {
					if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
						panic(cause)
					}
					log.ErrorContext(request.Context(), "panic", "route", c.Path(), "cause", fmt.Sprint(cause), "stack", string(debug.Stack()),
						"request_id", response.Header().Get(echo.HeaderXRequestID))
					err = echo.ErrInternalServerError
				}
			}()
			return next(c)
		}
	}
}
