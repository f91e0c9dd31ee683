package web

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// Answered is a request that is over. It holds nothing of the path or query that the caller chose.
type Answered struct {
	Method  string
	Route   string // the pattern, such as /api/proposals/{id}
	Status  int
	Bytes   int64
	Took    time.Duration
	Address string
}

// Watcher hears of a request.
type Watcher func(ctx context.Context, request Answered)

// AccessLog logs a line for each request.
func AccessLog(log *slog.Logger) Watcher {
	return func(ctx context.Context, r Answered) {
		log.InfoContext(ctx, "request", "method", r.Method, "route", r.Route, "status", r.Status,
			"bytes", r.Bytes, "seconds", r.Took.Seconds(), "address", r.Address)
	}
}

var usualMethods = []string{
	http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions,
}

func watch(watchers []Watcher) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			defer func() { // an export that is broken off panics
				request := c.Request()
				answered := Answered{
					Method: request.Method, Route: c.Path(), Status: c.Response().Status, Bytes: c.Response().Size,
					Took: time.Since(began), Address: c.RealIP(),
				}
				if !slices.Contains(usualMethods, answered.Method) {
					answered.Method = "OTHER"
				}
				if _, pattern, ok := strings.Cut(request.Pattern, " "); ok { // the REST door routes its calls itself
					answered.Route = pattern
				}
				for _, watcher := range watchers {
					watcher(request.Context(), answered)
				}
			}()
			if err := next(c); err != nil {
				c.Error(err)
			}
			return nil
		}
	}
}
