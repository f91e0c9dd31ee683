package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/mint"
	"countersign/internal/undo"
	"countersign/internal/wire"
)

// MountTokens adds the calls about connections.
func (a *API) MountTokens(minter *mint.Minter, undoer *undo.Undoer) {
	t := tokenCalls{a, minter, undoer}
	route(a, op{pattern: "POST /api/tokens", id: "issue-key", summary: "Issue a key", status: http.StatusCreated}, t.issue)
	route(a, op{pattern: "GET /api/tokens", id: "list-connections", summary: "List active connections, newest first"}, t.list)
	route(a, op{pattern: "PATCH /api/tokens/{id}", id: "change-access", summary: "Change a connection's access"}, t.changeAccess)
	route(a, op{pattern: "DELETE /api/tokens/{id}", id: "revoke", summary: "Revoke a connection and the keys that came from it"}, t.revoke)
	route(a, op{pattern: "POST /api/tokens/{id}/reset-budget", id: "reset-budget", summary: "Reset a connection's session budget"}, t.resetBudget)
	route(a, op{pattern: "POST /api/tokens/{id}/undo", id: "undo-connection", summary: "Undo a connection's changes"}, t.undo)
}

type tokenCalls struct {
	*API
	minter *mint.Minter
	undoer *undo.Undoer
}

// OnConnection is embedded in the input of a call about one connection.
type OnConnection struct {
	Call
	ID string `path:"id"`
}

type issueInput struct {
	Call
	Sends[mint.Request]
}

func (t tokenCalls) issue(ctx context.Context, in *issueInput) (mint.Key, error) {
	return t.minter.Key(ctx, in.credential, in.sent)
}

type listConnectionsInput struct {
	Call
	Paging
}

func (t tokenCalls) list(ctx context.Context, in *listConnectionsInput) (list wire.Connections, err error) {
	view, err := t.reader.Read(ctx, in.credential, nil)
	after, afterErr := queryID[id.Connection]("after", in.After)
	if err := cmp.Or(err, afterErr); err != nil {
		return list, err
	}
	var connections []agent.Connection
	err = t.reader.Send(ctx, view, func(b *change.Batch) {
		agent.QueueConnections(b, &view.Caller, agent.Filter{Before: after, Limit: in.Limit + 1}, &connections)
	})
	if len(connections) > in.Limit {
		connections, list.Next = connections[:in.Limit], connections[in.Limit-1].ID.String()
	}
	list.AgentWrites = wire.SwitchFor(&view.Caller)
	list.Connections = wire.Each(connections, func(c *agent.Connection) wire.Connection { return wire.ConnectionOf(c, &view.Org.Settings) })
	return list, err
}

// do changes a connection and answers with it as it then stands.
func (t tokenCalls) do(ctx context.Context, in *OnConnection, op change.Op, access agent.Access) (wire.Connection, error) {
	connectionID, err := pathID[id.Connection]("connection", in.ID)
	if err == nil {
		err = t.apply(ctx, &in.Call, change.With(op, agent.ConnectionPatch{Connection: connectionID, Access: access}))
	}
	if err != nil {
		return wire.Connection{}, err
	}
	var connection *agent.Connection
	view, err := t.reader.Read(ctx, in.credential, func(b *change.Batch) { agent.QueueConnection(b, in.credential.Org, connectionID, &connection) })
	if err != nil || connection == nil {
		return wire.Connection{}, cmp.Or[error](err, fault.NotFound("connection"))
	}
	return wire.ConnectionOf(connection, &view.Org.Settings), nil
}

type changeAccessInput struct {
	OnConnection
	Sends[agent.Access]
}

func (t tokenCalls) changeAccess(ctx context.Context, in *changeAccessInput) (wire.Connection, error) {
	return t.do(ctx, &in.OnConnection, change.OpSetConnection, in.sent)
}

func (t tokenCalls) revoke(ctx context.Context, in *OnConnection) (wire.Connection, error) {
	return t.do(ctx, in, change.OpRevoke, agent.Access{})
}

func (t tokenCalls) resetBudget(ctx context.Context, in *OnConnection) (wire.Connection, error) {
	return t.do(ctx, in, change.OpResetBudget, agent.Access{})
}
