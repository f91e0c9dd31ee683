// Package mcp is the MCP door: streamable HTTP at /mcp, with no session state.
package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/dispatch"
	"countersign/internal/gate"
	"countersign/internal/review"
	"countersign/internal/status"
	"countersign/internal/wire"
)

// Config is what the door needs.
type Config struct {
	Reader  *access.Reader
	Gate    *gate.Gate
	Browser *browse.Browser
	Queue   *review.Queue
	BaseURL string
	Version string
	Log     *slog.Logger
}

// Door serves /mcp. One SDK server answers everyone; what varies by caller is filled in on the way out.
type Door struct {
	Config
	base    *url.URL
	handler http.Handler
	gateway *dispatch.Dispatcher
}

// New returns the door.
func New(config Config) (*Door, error) {
	base, err := url.Parse(config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("base URL: %w", err)
	}
	d := &Door{Config: config, base: base}
	server := sdk.NewServer(&sdk.Implementation{Name: "countersign", Title: "Countersign", Version: config.Version}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { *c = sdk.Cacheable{CacheScope: "private"} },
	})
	for _, tool := range wire.Catalogue {
		server.AddTool(describe(&tool), d.handlerOf(&tool))
	}
	server.AddReceivingMiddleware(d.recovering, notingWork, d.forwarding, d.personalising)
	d.handler = keepingRequest(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: change.MaxRequest, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // it refuses every reverse proxy on the same host; ServeHTTP checks Host and Origin instead
	}))
	return d, nil
}

// recovering keeps a panic, which the SDK would let end the process, to its own request.
func (d *Door) recovering(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (_ sdk.Result, err error) {
		defer d.contain(ctx, method, &err)
		return next(ctx, method, request)
	}
}

// contain is deferred, and makes a panic the error.
func (d *Door) contain(ctx context.Context, in string, err *error) {
	if cause := recover(); cause != nil {
		*err = d.fail(ctx, fmt.Errorf("panic in %s: %v\n%s", in, cause, debug.Stack()))
	}
}

// notingWork spares a request that got a result a second check of its token, which may have expired since the work was done.
func notingWork(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if err == nil && !strings.HasPrefix(method, "notifications/") {
			exchangeOf(ctx).worked.Store(true)
		}
		return result, err
	}
}

// personalising authenticates every request but a tool call, whose own work does that, and says which mode holds.
func (d *Door) personalising(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method == "tools/call" || strings.HasPrefix(method, "notifications/") {
			return next(ctx, method, request)
		}
		view, err := d.Reader.Read(ctx, exchangeOf(ctx).credential, nil)
		if err != nil {
			return nil, d.fail(ctx, err)
		}
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		current := status.Of(view)
		switch result := result.(type) {
		case *sdk.InitializeResult:
			result.Instructions = wire.Instructions(&current)
		case *sdk.DiscoverResult:
			result.Instructions = wire.Instructions(&current)
		case *sdk.ListToolsResult:
			if result.Tools, err = d.tools(ctx, view); err != nil {
				return nil, d.fail(ctx, err)
			}
		}
		return result, nil
	}
}
