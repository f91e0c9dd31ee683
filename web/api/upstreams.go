package api

import (
	"context"
	"net/http"
	"time"

	"countersign/internal/change"
	"countersign/internal/dispatch"
	"countersign/internal/id"
	"countersign/internal/review"
	"countersign/internal/upstream"
	"countersign/internal/wire"
)

// MountUpstreams adds the calls about upstreams, and the one that reads what became of a call.
func (a *API) MountUpstreams(gateway *dispatch.Dispatcher) {
	u := upstreamCalls{a, gateway}
	route(a, op{pattern: "GET /api/upstreams", id: "list-upstreams", summary: "List upstreams by name"}, u.list)
	route(a, op{pattern: "POST /api/upstreams", id: "add-upstream", summary: "Add an upstream and read its tools", status: http.StatusCreated}, u.add)
	route(a, op{pattern: "GET /api/upstreams/{id}", id: "read-upstream", summary: "Read an upstream with its tools"}, u.read)
	route(a, op{pattern: "DELETE /api/upstreams/{id}", id: "remove-upstream", summary: "Remove an upstream"}, u.remove)
	route(a, op{pattern: "PUT /api/upstreams/{id}/tools", id: "confirm-tools", summary: "Confirm tools, each with its class"}, u.confirm)
	route(a, op{pattern: "PUT /api/upstreams/{id}/credential", id: "replace-credential", summary: "Replace an upstream's credential"}, u.replace)
	route(a, op{pattern: "POST /api/upstreams/{id}/check", id: "check-upstream", summary: "Read an upstream's tools and health now"}, u.check)
	route(a, op{pattern: "POST /api/upstreams/{id}/sign-in", id: "sign-in-upstream", summary: "Begin signing in to an OAuth upstream"}, u.signIn)
	route(a, op{pattern: "GET /api/executions/{id}", id: "read-execution", summary: "Read, or wait for, the outcome of an applied call or action by its change_id"}, u.execution)
}

type upstreamCalls struct {
	*API
	gateway *dispatch.Dispatcher
}

// OnUpstream is embedded in the input of a call about one upstream.
type OnUpstream struct {
	Call
	ID string `path:"id"`
}

func (o *OnUpstream) upstream() id.Upstream {
	parsed, _ := id.Parse[id.Upstream](o.ID) // a malformed id names nothing
	return parsed
}

func (u upstreamCalls) list(ctx context.Context, in *struct{ Call }) (wire.List[wire.Upstream], error) {
	_, listed, err := u.gateway.List(ctx, in.credential)
	return wire.List[wire.Upstream]{Items: wire.Each(listed, wire.UpstreamOf)}, err
}

// after answers with the upstream as it stands, unless what was done to it failed.
func (u upstreamCalls) after(ctx context.Context, c *Call, upstreamID id.Upstream, err error) (wire.Upstream, error) {
	if err != nil {
		return wire.Upstream{}, err
	}
	_, details, err := u.gateway.Read(ctx, c.credential, upstreamID)
	if err != nil {
		return wire.Upstream{}, err
	}
	out := wire.UpstreamOf(&details.Listed)
	out.Tools = wire.Each(details.Catalogue, wire.UpstreamToolOf)
	return out, nil
}

func (u upstreamCalls) read(ctx context.Context, in *OnUpstream) (wire.Upstream, error) {
	return u.after(ctx, &in.Call, in.upstream(), nil)
}

type addUpstreamInput struct {
	Call
	Sends[dispatch.Addition]
}

func (u upstreamCalls) add(ctx context.Context, in *addUpstreamInput) (wire.Upstream, error) {
	added, err := u.gateway.Add(ctx, in.credential, in.sent)
	return u.after(ctx, &in.Call, added, err)
}

func (u upstreamCalls) remove(ctx context.Context, in *OnUpstream) (removal, error) {
	return removal{Removed: true}, u.apply(ctx, &in.Call, change.With(upstream.OpRemove, upstream.Removal{Upstream: in.upstream()}))
}

type confirmToolsInput struct {
	OnUpstream
	Sends[wire.UpstreamClasses]
}

func (u upstreamCalls) confirm(ctx context.Context, in *confirmToolsInput) (wire.Upstream, error) {
	asked := change.With(upstream.OpConfirm, upstream.Confirmation{Upstream: in.upstream(), Tools: in.sent.Tools})
	return u.after(ctx, &in.Call, in.upstream(), u.apply(ctx, &in.Call, asked))
}

type replaceCredentialInput struct {
	OnUpstream
	Sends[dispatch.Credential]
}

func (u upstreamCalls) replace(ctx context.Context, in *replaceCredentialInput) (wire.Upstream, error) {
	return u.after(ctx, &in.Call, in.upstream(), u.gateway.ReplaceCredential(ctx, in.credential, in.upstream(), in.sent))
}

func (u upstreamCalls) check(ctx context.Context, in *OnUpstream) (wire.Upstream, error) {
	return u.after(ctx, &in.Call, in.upstream(), u.gateway.Check(ctx, in.credential, in.upstream()))
}

func (u upstreamCalls) signIn(ctx context.Context, in *OnUpstream) (wire.UpstreamSignIn, error) {
	address, err := u.gateway.BeginSignIn(ctx, in.credential, in.upstream())
	return wire.UpstreamSignIn{URL: address}, err
}

type readExecutionInput struct {
	Call
	ID   string `path:"id"`
	Wait int    `query:"wait" minimum:"0" maximum:"86400" doc:"Seconds to wait for it to end. One call waits 55 at most."`
}

func (u upstreamCalls) execution(ctx context.Context, in *readExecutionInput) (*wire.Execution, error) {
	applied, _ := id.Parse[id.Event](in.ID) // a malformed id names nothing
	e, err := u.gateway.Execution(ctx, in.credential, applied)
	if err == nil {
		e, err = u.gateway.Await(ctx, in.credential, e, min(time.Duration(in.Wait)*time.Second, review.MaxWait))
	}
	return wire.ExecutionOf(e), err
}
