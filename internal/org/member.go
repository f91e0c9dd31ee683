package org

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Member is one person in an org.
type Member struct {
	Account id.Account  `json:"account_id"`
	Name    string      `json:"name"`
	Email   string      `json:"email"`
	Role    change.Role `json:"role"`
}

const memberQuery = `SELECT a.id, a.name, a.email, m.role FROM members m JOIN accounts a ON a.id = m.account_id WHERE m.org_id = $1`

func memberPlaces(m *Member) []any { return []any{&m.Account, &m.Name, &m.Email, &m.Role} }

// QueueMembers reads an org's members by name.
func QueueMembers(b *pgx.Batch, org id.Org, into *[]Member) {
	change.QueueAll(b, into, memberPlaces, memberQuery+` ORDER BY lower(a.name), a.id`, org)
}

// QueueAdministrators reads the owners and admins, for a page that says who can help.
func QueueAdministrators(b *pgx.Batch, org id.Org, into *[]Member) {
	change.QueueAll(b, into, memberPlaces, memberQuery+` AND m.role IN ('owner', 'admin') ORDER BY m.joined_at LIMIT 20`, org)
}

// QueueMember reads one member, or nil.
func QueueMember(b *pgx.Batch, org id.Org, account id.Account, into **Member) {
	change.QueueOne(b, into, memberPlaces, memberQuery+` AND m.account_id = $2`, org, account)
}

// Invitable lists the roles that a member with this role may invite people to, least first.
func Invitable(inviter change.Role) []change.Role {
	if !inviter.AtLeast(change.Admin) {
		return []change.Role{}
	}
	return slices.Clone(change.Roles[:change.Roles.Rank(inviter)+1])
}

// QueueOrgsOf reads the orgs that an account is a member of.
func QueueOrgsOf(b *pgx.Batch, account id.Account, into *[]id.Org) {
	change.QueueValue(b, into, `SELECT ARRAY(SELECT org_id FROM members WHERE account_id = $1)`, account)
}
