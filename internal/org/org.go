// Package org holds the tenant: its row, its settings and who belongs to it.
package org

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// New is what the create-org form asks. A switch that is left out takes its default.
type New struct {
	Name         string        `json:"name"`
	AgentWrites  policy.Switch `json:"agent_writes"`
	Verification policy.Switch `json:"verification"`
}

// Check cleans the input in place.
func (n *New) Check() (err error) {
	if n.Name, err = change.ParseName("name", n.Name); err != nil {
		return err
	}
	if err := change.Settle("agent_writes", &n.AgentWrites, policy.AgentWritesScale); err != nil {
		return err
	}
	if err := change.Settle("verification", &n.Verification, policy.VerificationScale); err != nil {
		return err
	}
	n.AgentWrites = policy.AgentWritesScale.Read(n.AgentWrites)
	n.Verification = policy.VerificationScale.Read(n.Verification)
	return nil
}

// QueueCreate stores a checked org with its first owner.
func QueueCreate(b *pgx.Batch, org id.Org, n New, owner id.Account) {
	b.Queue(`INSERT INTO orgs (id, name, agent_writes, verification) VALUES ($1, $2, $3, $4)`, org, n.Name, n.AgentWrites, n.Verification)
	b.Queue(`INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, $3)`, org, owner, change.Owner)
}

// QueueActiveWriteConnections counts the connections that write directly whenever Agent writes is on.
func QueueActiveWriteConnections(b *pgx.Batch, org id.Org, into *int) {
	change.QueueValue(b, into, `SELECT count(*) FROM connections
		WHERE org_id = $1 AND scope = 'write' AND revoked_at IS NULL AND coalesce(expires_at > now(), true)`, org)
}
