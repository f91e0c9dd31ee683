package mcp

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/wire"
)

// Mount serves the door at /mcp.
func (d *Door) Mount(e *echo.Echo) {
	e.Any("/mcp", echo.WrapHandler(d))
	e.Any("/mcp/", echo.WrapHandler(d))
}

// exchange is one HTTP request on its way through the SDK, which offers handlers nothing but the context.
// A token is checked by the work that it asks for, so a bad one turns the response into a 401 after the fact,
// and a database that is away turns it into a 503.
type exchange struct {
	http.ResponseWriter
	door       *Door
	host       string
	credential access.Credential
	refusal    atomic.Pointer[error]
	started    bool
	replaced   bool
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !d.addressed(r) {
		d.refuse(w, r.Host, fault.Forbidden(fault.CodePermission,
			"The request's Host or Origin is not this server's, which is %s. Its operator sets that with --base-url.", d.BaseURL))
		return
	}
	credential, err := access.ForHeaders(r.Header.Get)
	switch {
	case err != nil:
		d.refuse(w, r.Host, err)
	case !credential.ClaimsAgent():
		d.refuse(w, r.Host, fault.Forbidden(fault.CodePermission,
			"A personal token acts as a person, so it is never given to an agent. Use a key from the Connect page, or connect by OAuth."))
	default:
		x := &exchange{ResponseWriter: w, door: d, host: r.Host, credential: credential}
		d.handler.ServeHTTP(x, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x)))
	}
}

// addressed guards against DNS rebinding and other sites' pages. A loopback Host is this machine, or a proxy on it.
func (d *Door) addressed(r *http.Request) bool {
	if !strings.EqualFold(hostname(r.Host), d.base.Hostname()) && !isLoopback(hostname(r.Host)) {
		return false
	}
	origin := r.Header.Get("Origin")
	if origin == "" || strings.EqualFold(origin, d.base.Scheme+"://"+d.base.Host) {
		return true
	}
	parsed, err := url.Parse(origin)
	return err == nil && isLoopback(d.base.Hostname()) && isLoopback(parsed.Hostname())
}

func hostname(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		return host
	}
	return strings.Trim(hostPort, "[]")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (d *Door) refuse(w http.ResponseWriter, host string, err error) {
	problem := wire.ProblemOf(err)
	if problem.Status == http.StatusUnauthorized {
		origin := d.BaseURL
		if d.base.Scheme == "http" && isLoopback(d.base.Hostname()) && isLoopback(hostname(host)) {
			origin = "http://" + host // a client that was given localhost refuses metadata about 127.0.0.1
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin+`/.well-known/oauth-protected-resource/mcp"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_, _ = w.Write(change.Encode(problem))
}

// fail returns what the caller may be told of an error.
func (d *Door) fail(ctx context.Context, err error) *wire.Problem {
	problem := wire.ProblemOf(err)
	if _, known := fault.As(err); problem.Status == http.StatusUnauthorized || !known && problem.Status == http.StatusServiceUnavailable {
		exchangeOf(ctx).refusal.Store(&err)
	}
	if problem.Status >= http.StatusInternalServerError {
		d.Log.ErrorContext(ctx, "MCP request failed", "error", err)
	}
	return problem
}

func (x *exchange) WriteHeader(status int) {
	if x.started {
		return
	}
	refusal := x.refusal.Load()
	x.started, x.replaced = true, refusal != nil
	if x.replaced {
		x.door.refuse(x.ResponseWriter, x.host, *refusal)
	} else {
		x.ResponseWriter.WriteHeader(status)
	}
}

func (x *exchange) Write(data []byte) (int, error) {
	if x.WriteHeader(http.StatusOK); x.replaced {
		return len(data), nil
	}
	return x.ResponseWriter.Write(data)
}

// Unwrap lets the SDK flush.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }
