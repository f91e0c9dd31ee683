package org

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Credentials are the ways into an org that one member has made, and that still work.
type Credentials struct {
	PersonalTokens []id.Token      `json:"personal_token_ids,omitempty"`
	Invitations    []InvitationID  `json:"invitation_ids,omitempty"`
	Connections    []id.Connection `json:"connection_ids,omitempty"`
}

// Count is how many there are.
func (c *Credentials) Count() int {
	return len(c.PersonalTokens) + len(c.Invitations) + len(c.Connections)
}

// QueueCredentials reads a member's.
func QueueCredentials(b *pgx.Batch, org id.Org, account id.Account, into *Credentials) {
	change.QueueValue(b, &into.PersonalTokens, `SELECT ARRAY(SELECT id FROM tokens
		WHERE org_id = $1 AND account_id = $2 AND connection_id IS NULL AND expires_at > now())`, org, account)
	change.QueueValue(b, &into.Invitations, `SELECT ARRAY(SELECT id FROM invitations
		WHERE org_id = $1 AND inviter_id = $2 AND accepted_by IS NULL AND expires_at > now())`, org, account)
	change.QueueValue(b, &into.Connections, `SELECT ARRAY(SELECT c.id FROM connections c JOIN agents g ON g.id = c.agent_id
		WHERE g.org_id = $1 AND g.account_id = $2 AND c.revoked_at IS NULL)`, org, account)
}

// QueueRevoke ends them for good. The caller has held the org's lock exclusively since it read them.
func (c *Credentials) QueueRevoke(b *pgx.Batch) {
	b.Queue(`DELETE FROM tokens WHERE id = ANY ($1)`, c.PersonalTokens)
	b.Queue(`DELETE FROM invitations WHERE id = ANY ($1)`, c.Invitations)
	b.Queue(`SELECT revoke_connections($1)`, c.Connections)
}
