package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/loopback"
	"countersign/internal/wire"
)

// Mount serves the door at /mcp.
func (d *Door) Mount(e *echo.Echo) {
	e.Any("/mcp", echo.WrapHandler(d))
	e.Any("/mcp/", echo.WrapHandler(d))
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !d.addressed(r) {
		d.refuse(w, r, fault.Forbidden(fault.CodePermission,
			"The request's Host or Origin is not this server's, which is %s. Its operator sets that with --base-url.", d.BaseURL))
		return
	}
	credential, err := access.ForHeaders(r.Header.Get)
	if fault.Has(err, fault.CodeUnauthorized) {
		d.refuse(w, r, err)
		return
	}
	x := &exchange{ResponseWriter: w, door: d, credential: credential}
	x.request = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
	if err == nil && !credential.ClaimsAgent() {
		err = fault.Forbidden(fault.CodePermission,
			"A personal token acts as a person, so it is never given to an agent. Use a key from the Connect page, or connect by OAuth.")
	}
	if err == nil {
		err = boundBatch(x.request)
	}
	if err != nil {
		d.refuse(x, r, err)
		return
	}
	d.handler.ServeHTTP(x, x.request)
}

// addressed guards against DNS rebinding and other sites' pages. A loopback Host is this machine, or a proxy on it.
func (d *Door) addressed(r *http.Request) bool {
	if asked := (&url.URL{Host: r.Host}); !strings.EqualFold(asked.Hostname(), d.base.Hostname()) && !loopback.Is(asked) {
		return false
	}
	origin := r.Header.Get("Origin")
	if origin == "" || strings.EqualFold(origin, d.BaseURL) {
		return true
	}
	parsed, err := url.Parse(origin)
	return err == nil && loopback.Is(d.base) && loopback.Is(parsed)
}

// maxBatch bounds a JSON-RPC batch, which revision 2025-03-26 allows and whose messages the SDK runs all at once.
const maxBatch = 20

// boundBatch reads no further than it must, and leaves the body whole.
func boundBatch(r *http.Request) error {
	var seen bytes.Buffer
	messages := jsontext.NewDecoder(io.TeeReader(r.Body, &seen), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	r.Body = io.NopCloser(io.MultiReader(&seen, r.Body))
	if messages.PeekKind() != '[' {
		return nil
	}
	_, _ = messages.ReadToken() // the bracket
	for count := 0; messages.PeekKind() != ']'; count++ {
		if messages.SkipValue() != nil {
			return fault.New(http.StatusBadRequest, fault.CodeMalformed, "The batch is not a JSON array of at most %d bytes.", change.MaxRequest)
		}
		if count == maxBatch {
			return fault.TooLarge("", "A batch can hold at most %d messages.", maxBatch)
		}
	}
	return nil
}

func (d *Door) refuse(w http.ResponseWriter, r *http.Request, err error) {
	problem := wire.ProblemOf(err)
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+loopback.AsAsked(d.BaseURL, r.Host)+`/.well-known/oauth-protected-resource/mcp"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_, _ = w.Write(change.Encode(problem))
}
