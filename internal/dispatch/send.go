package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/execution"
	"countersign/internal/upstream"
)

// send makes one call. The outcome is failed only if the upstream said so or certainly did not get the call.
func (d *Dispatcher) send(ctx context.Context, callable *upstream.Callable, args jsontext.Value, timeout time.Duration) ending {
	about := func(err error) string { return "Upstream " + callable.Upstream.Name + ": " + err.Error() }
	l, err := d.link(&callable.Upstream)
	if err != nil {
		return notMade(about(err))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	// Cancelling at once would cut off the end of an event stream, and with it a connection that can be used again.
	defer func() { time.AfterFunc(time.Second, cancel) }()
	release, err := take(ctx, l.calls)
	if err != nil {
		return notMade(about(problem("It is busy with other calls.")))
	}
	defer release()

	params := &sdk.CallToolParams{Name: callable.Tool.Offered().Name, Arguments: json.RawMessage(args)}
	result, delivered, err := ask(ctx, l, func(ctx context.Context, s *session) (*sdk.CallToolResult, error) { return s.CallTool(ctx, params) })
	if err == nil {
		return answered(result, l.redact)
	}
	if _, said := errors.AsType[refusal](err); said {
		return ending{state: execution.Failed, detail: about(err)}
	}
	if l.checkSoon(); !delivered { //nolint:contextcheck // the check outlasts the call
		return notMade(about(err))
	}
	return ending{state: execution.Unknown, detail: about(err)}
}

// ask sends one request and explains its error. It sends it again only if the upstream turned it away
// because it has forgotten the session, as after a restart.
func ask[T any](ctx context.Context, l *link, request func(context.Context, *session) (T, error)) (result T, delivered bool, err error) {
	for again := false; ; again = true {
		ctx, seen := watched(ctx)
		s, err := l.session(ctx)
		if err != nil {
			return result, false, l.explain(err, seen)
		}
		do := func() (T, error) { return request(ctx, s) }
		if l.upstream.Auth == upstream.ByCommand {
			result, err = bounded(ctx, do)
		} else {
			result, err = recovering(do) // an HTTP request ends with ctx by itself
		}
		if err == nil {
			return result, true, nil
		}
		delivered = l.upstream.Auth == upstream.ByCommand || seen.delivered.Load() > 0 || ctx.Err() != nil
		status := seen.status.Load()
		lost := errors.Is(err, sdk.ErrConnectionClosed) || s.ID() != "" && (status == http.StatusNotFound || status == http.StatusBadRequest)
		if lost {
			l.forget(s)
			time.AfterFunc(l.d.Timeout, func() { l.drop(s) }) //nolint:contextcheck // other calls may still be using it
		}
		if !lost || delivered || again {
			return result, delivered, l.explain(err, seen)
		}
	}
}
