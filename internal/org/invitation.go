package org

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// InvitationID names an invitation.
type InvitationID = id.ID[Invitation]

// Invitation lets whoever holds its link join an org, once.
type Invitation struct {
	ID          InvitationID `json:"id"`
	Role        change.Role  `json:"role"`
	Name        string       `json:"name" doc:"Whom it is for, as a reminder. It does not limit who can accept."`
	Inviter     id.Account   `json:"inviter_id"`
	InviterName string       `json:"inviter"`
	ExpiresAt   time.Time    `json:"expires_at"`
	Org         id.Org       `json:"-"`
	OrgName     string       `json:"-"`
	AcceptedBy  id.Account   `json:"-"`
}

const invitationQuery = `SELECT i.id, i.role, i.name, i.inviter_id, a.name, i.expires_at, o.id, o.name, i.accepted_by
	FROM invitations i JOIN accounts a ON a.id = i.inviter_id JOIN orgs o ON o.id = i.org_id WHERE i.expires_at > clock_timestamp() AND `

func invitationPlaces(i *Invitation) []any {
	return []any{&i.ID, &i.Role, &i.Name, &i.Inviter, &i.InviterName, &i.ExpiresAt, &i.Org, &i.OrgName, &i.AcceptedBy}
}

// QueueOpenInvitations reads those that can still be accepted, newest first.
func QueueOpenInvitations(b *pgx.Batch, org id.Org, into *[]Invitation) {
	change.QueueAll(b, into, invitationPlaces, invitationQuery+`i.org_id = $1 AND i.accepted_by IS NULL ORDER BY i.id DESC`, org)
}

// QueueInvitation reads the unexpired invitation whose token has this hash, accepted or not.
func QueueInvitation(b *pgx.Batch, hash []byte, into **Invitation) {
	change.QueueOne(b, into, invitationPlaces, invitationQuery+`i.hash = $1`, hash)
}

// QueueInvite stores an invitation, and clears out the org's expired ones.
func QueueInvite(b *pgx.Batch, i *Invitation, hash []byte) {
	b.Queue(`DELETE FROM invitations WHERE org_id = $1 AND expires_at < now()`, i.Org)
	b.Queue(`INSERT INTO invitations (id, org_id, hash, role, name, inviter_id, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		i.ID, i.Org, hash, i.Role, i.Name, i.Inviter, i.ExpiresAt)
}

// QueueRevokeInvitation ends an invitation.
func QueueRevokeInvitation(b *pgx.Batch, i *Invitation) {
	b.Queue(`DELETE FROM invitations WHERE org_id = $1 AND id = $2`, i.Org, i.ID)
}

// QueueJoin uses an invitation up. The caller holds the org's lock exclusively.
func QueueJoin(b *pgx.Batch, i *Invitation, account id.Account) {
	b.Queue(`UPDATE invitations SET accepted_by = $3 WHERE org_id = $1 AND id = $2`, i.Org, i.ID, account)
	b.Queue(`INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, $3)`, i.Org, account, i.Role)
}
