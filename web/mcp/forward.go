package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/dispatch"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/policy"
	"countersign/internal/upstream"
	"countersign/internal/wire"
)

const (
	heldNote   = "The call has not been made. Do not send it again: the proposal tool waits for the decision and returns the call's result."
	repeatNote = "Countersign took this for a retry of the same call, made moments ago, and did not make it again. This is that call's outcome. " +
		"The same call is made anew five minutes after it ended."
	mayWaitNote = "A call may wait for a person's approval. It then answers with a proposal_id; collect the result with the proposal tool."
)

// Forward puts the upstreams' tools on the door. Call it before the door serves.
func (d *Door) Forward(gateway *dispatch.Dispatcher) { d.gateway = gateway }

type requestKey struct{}

// keepingRequest lets a handler learn that its client has gone, which the SDK tells only under the newest protocol.
func keepingRequest(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
	})
}

// describeForwarded has no output schema, since a call that waits could not fit it.
func describeForwarded(tool *upstream.Tool) *sdk.Tool {
	definition, class := tool.Confirmed(), tool.Presumed()
	described := &sdk.Tool{
		Name: tool.Name, Title: definition.Title, Description: definition.Description, InputSchema: json.RawMessage(definition.InputSchema),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: class == upstream.Read, DestructiveHint: new(class == upstream.Destructive || class == upstream.Final)},
	}
	if class != upstream.Read || tool.Waits() {
		described.Description = strings.TrimSpace(described.Description + "\n\n" + mayWaitNote)
	}
	return described
}

// forwarding takes the calls of upstreams' tools. Only their names hold an underscore.
func (d *Door) forwarding(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		call, ok := request.(*sdk.CallToolRequest)
		if !ok || call.Params == nil || !strings.Contains(call.Params.Name, "_") {
			return next(ctx, method, request)
		}
		client, _ := ctx.Value(requestKey{}).(context.Context)
		called, err := d.gateway.Call(client, exchangeOf(ctx).credential, call.Params.Name, jsontext.Value(call.Params.Arguments)) //nolint:contextcheck // see keepingRequest
		switch {
		case fault.Has(err, dispatch.CodeNoTool):
			return next(ctx, method, request) // the SDK answers as the protocol wants
		case err != nil:
			return d.failure(ctx, err), nil
		case called.Execution == nil:
			if called.Answer.Status == policy.Proposed {
				called.Answer.Message += " " + heldNote
			}
			return answerResult(called.Answer), nil
		}
		if called.Result != nil {
			return called.Result, nil
		}
		out := toolResult(called.Execution)
		if called.Repeat {
			out.Content = append(out.Content, &sdk.TextContent{Text: repeatNote})
		}
		return out, nil
	}
}

// toolResult is what the tool answered or, if it did not, how the call stands.
func toolResult(e *execution.Execution) *sdk.CallToolResult {
	out := new(sdk.CallToolResult)
	if e.Result == nil || out.UnmarshalJSON(e.Result) != nil {
		out = result(wire.ExecutionOf(e))
		out.IsError = e.State != execution.Succeeded
	}
	return out
}
