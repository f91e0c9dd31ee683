package access

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// connectionQuery ends where the connection's id goes.
const connectionQuery = agentColumns + budgetUsed + agentSource

// QueueConnection reads what holds for a connection now, without authenticating anybody.
// Pass the result to View.As.
func QueueConnection(b *pgx.Batch, org id.Org, connection id.Connection, into *change.Caller) {
	change.QueueEach(b, func(row pgx.Rows) (err error) {
		*into, err = scanConnection(row, org)
		return err
	}, connectionQuery+`$2`, org, connection)
}

// QueueConnections is QueueConnection for several connections in one query.
func QueueConnections(b *pgx.Batch, org id.Org, connections []id.Connection, into map[id.Connection]change.Caller) {
	change.QueueEach(b, func(row pgx.Rows) error {
		caller, err := scanConnection(row, org)
		into[caller.Connection.ID] = caller
		return err
	}, `SELECT each.* FROM (SELECT DISTINCT unnest($2::uuid[])) named (id), LATERAL (`+connectionQuery+`named.id OFFSET 0) each`, org, connections)
}

func scanConnection(row pgx.Rows, org id.Org) (change.Caller, error) {
	view := View{Caller: change.Caller{Org: change.Org{ID: org}, Choice: policy.NoChoice}}
	_, err := view.scanAgent(row)
	return view.Caller, err
}
