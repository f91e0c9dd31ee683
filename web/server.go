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
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/logging"
	"countersign/internal/throttle"
	"countersign/internal/wire"
)

// Config is what the server needs.
type Config struct {
	BaseURL string
	// Proxies are those, besides this machine, whose X-Forwarded-For is believed.
	Proxies []netip.Prefix
	// ClientTimeout is how long a client may stall.
	ClientTimeout time.Duration
	Reader        *access.Reader
	Log           *slog.Logger
	// Watchers hear of every request once it is answered.
	Watchers []Watcher
}

// New returns a server with no doors yet.
func New(config Config) *echo.Echo {
	trust := []echo.TrustOption{echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, p := range config.Proxies {
		trust = append(trust, echo.TrustIPRange(&net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}))
	}
	e := echo.New()
	e.IPExtractor = echo.ExtractIPFromXFFHeader(trust...)
	e.Use(label(strings.HasPrefix(config.BaseURL, "https:")))
	if len(config.Watchers) > 0 {
		e.Use(watch(config.Watchers))
	}
	e.Use(recovering(config.Log), newTokenGuard(config.Reader).guard, boundBodies(config.ClientTimeout))
	return e
}

// label names each request and sets the headers that every answer has. Pages replace the content policy with their own.
func label(https bool) echo.MiddlewareFunc {
	fixed := http.Header{
		"X-Content-Type-Options":  {"nosniff"},
		"Content-Security-Policy": {"default-src 'none'; frame-ancestors 'none'"},
	}
	if https {
		fixed.Set("Strict-Transport-Security", "max-age=31536000")
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			id, request, response := rand.Text(), c.Request(), c.Response()
			header := response.Header()
			header.Set(echo.HeaderXRequestID, id)
			for name, values := range fixed {
				header[name] = values
			}
			response.Before(func() {
				if response.Status == http.StatusServiceUnavailable && header.Get(echo.HeaderRetryAfter) == "" {
					header.Set(echo.HeaderRetryAfter, "1")
				}
			})
			c.SetRequest(request.WithContext(logging.WithRequest(request.Context(), id)))
			return next(c)
		}
	}
}

// recovering turns a panic into a 500.
func recovering(log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
						panic(cause)
					}
					log.ErrorContext(c.Request().Context(), "panic", "route", c.Path(), "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
					err = echo.ErrInternalServerError
				}
			}()
			return next(c)
		}
	}
}

// turnAway answers with a problem before any door has seen the request.
func turnAway(c echo.Context, err error) error {
	problem := wire.ProblemOf(err)
	return c.Blob(problem.Status, "application/problem+json", change.Encode(problem))
}

// sourceOf is the address that limits count against.
func sourceOf(c echo.Context) netip.Addr {
	address, _ := netip.ParseAddr(c.RealIP()) // those with no address count as one
	return throttle.Subscriber(address)
}
