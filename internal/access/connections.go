package access

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// QueueConnections is QueueConnection for several connections in one query.
func QueueConnections(b *pgx.Batch, org id.Org, connections []id.Connection, into map[id.Connection]change.Caller) {
	change.QueueEach(b, func(row pgx.Rows) error {
		view := View{Caller: change.Caller{Org: change.Org{ID: org}, Choice: policy.NoChoice}}
		_, err := view.scanAgent(row)
		into[view.Connection.ID] = view.Caller
		return err
	}, `SELECT each.* FROM (SELECT DISTINCT unnest($2::uuid[])) named (id), LATERAL (`+agentColumns+budgetUsed+agentSource+`named.id OFFSET 0) each`, org, connections)
}
