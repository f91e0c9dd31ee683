package mcp

import (
	"context"
	"net/http"
	"sync/atomic"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/wire"
)

// exchange is one HTTP request on its way through the SDK, which offers handlers nothing but the context.
// A token is checked by the work that it asks for, so a bad one turns the response into a 401 after the fact,
// and a database that is away turns it into a 503. A request that reached no work has its token checked last.
type exchange struct {
	http.ResponseWriter
	door       *Door
	request    *http.Request
	credential access.Credential
	worked     atomic.Bool
	refusal    atomic.Pointer[error]
	started    bool
	replaced   bool
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// fail returns what the caller may be told of an error.
func (d *Door) fail(ctx context.Context, err error) *wire.Problem {
	problem := wire.ProblemOf(err)
	if _, known := fault.As(err); problem.Status == http.StatusUnauthorized || !known && problem.Status == http.StatusServiceUnavailable {
		exchangeOf(ctx).refusal.Store(&err)
	}
	if problem.Status >= http.StatusInternalServerError && ctx.Err() == nil {
		d.Log.ErrorContext(ctx, "MCP request failed", "error", err)
	}
	return problem
}

// unlessStranger is Reader.UnlessStranger for the request's token.
func (d *Door) unlessStranger(ctx context.Context, err error) error {
	return d.Reader.UnlessStranger(ctx, exchangeOf(ctx).credential, err)
}

// checkToken notes a refusal if there is one. It may run on one of the SDK's goroutines.
func (x *exchange) checkToken() {
	ctx := x.request.Context()
	defer x.door.contain(ctx, "the token check", new(error))
	if err := x.door.unlessStranger(ctx, nil); err != nil {
		_ = x.door.fail(ctx, err)
	}
}

func (x *exchange) WriteHeader(status int) {
	if x.started {
		return
	}
	if !x.worked.Load() && x.refusal.Load() == nil {
		x.checkToken()
	}
	refusal := x.refusal.Load()
	x.started, x.replaced = true, refusal != nil
	if x.replaced {
		x.door.refuse(x.ResponseWriter, x.request, *refusal)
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
