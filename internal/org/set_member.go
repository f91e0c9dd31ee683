package org

import (
	"cmp"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// The actions on the trail.
const (
	ActionRoleChanged   change.Action = "member_role_changed"
	ActionMemberRemoved change.Action = "member_removed"
)

// CodeLastOwner is the conflict of a change that would leave an org with no owner.
const CodeLastOwner fault.Code = "last-owner"

// MemberPatch is the payload of set_member: a new role, or removal.
type MemberPatch struct {
	Account id.Account  `json:"account_id"`
	Role    change.Role `json:"role,omitempty" enum:"owner,admin,editor,viewer"`
	Remove  bool        `json:"remove,omitzero"`
}

// MemberTarget handles set_member. Only an owner makes or unmakes an owner, and anyone may leave.
func MemberTarget(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[MemberPatch](c)
	switch err = cmp.Or(err, change.Settle("role", &patch.Role, change.Roles)); {
	case err != nil:
		return nil, err
	case patch.Account.IsZero():
		return nil, fault.Invalid("account_id", "account_id is required.")
	case patch.Remove == (patch.Role != ""):
		return nil, fault.Invalid("role", "Send either a role or remove.")
	}
	c.Payload = change.Encode(patch)
	return &memberJob{org: org, patch: patch}, nil
}

type memberJob struct {
	org         id.Org
	patch       MemberPatch
	member      *Member
	owners      int
	credentials Credentials
}

func (*memberJob) Locks() change.Locks { return change.Locks{Org: true} }

func (j *memberJob) Read(b *pgx.Batch) {
	QueueMember(b, j.org, j.patch.Account, &j.member)
	change.QueueValue(b, &j.owners, `SELECT count(*) FROM members WHERE org_id = $1 AND role = 'owner'`, j.org)
	if j.patch.Remove {
		QueueCredentials(b, j.org, j.patch.Account, &j.credentials)
	}
}

func (j *memberJob) Plan(scene *change.Scene) (change.Plan, error) {
	member, role := j.member, j.patch.Role
	if member == nil {
		return change.Missing("member", change.Administrative(change.Viewer)), nil
	}
	needs := change.Admin
	switch {
	case j.patch.Remove && member.Account == scene.Person.ID && !scene.IsAgent():
		needs = change.Viewer
	case member.Role == change.Owner || role == change.Owner:
		needs = change.Owner
	}
	section := change.Section{Title: member.Name + " (" + member.Email + ")"}
	plan := change.Plan{
		Target: member.Email, Summary: "make " + member.Name + " " + string(role), Action: ActionRoleChanged,
		Touches: change.Administrative(needs), Base: string(member.Role), Unchanged: role == member.Role, Write: j.write,
	}
	if j.patch.Remove {
		plan.Summary, plan.Action = "remove "+member.Name+" from "+scene.Org.Name, ActionMemberRemoved
		section.Says = "They lose access at once. Their agents' connections are revoked and their pending Requests withdrawn."
	}
	section.Rows = []change.Row{{Name: "Role", Before: new(string(member.Role)), After: new(cmp.Or(string(role), "not a member"))}}
	plan.Preview = change.OneSection(section)
	if member.Role == change.Owner && role != change.Owner && j.owners == 1 {
		plan.Invalid = fault.Conflict(CodeLastOwner, "%s is the only owner. Make someone else an owner first.", member.Name).On("role")
	}
	return plan, nil
}

func (j *memberJob) write(b *pgx.Batch, _ *change.Stamp) []change.Event {
	account := j.member.Account
	if j.patch.Remove {
		// Revoked for good, so that inviting the person again revives nothing.
		j.credentials.QueueRevoke(b)
		b.Queue(`UPDATE agents SET upstreams = '{}' WHERE org_id = $1 AND account_id = $2`, j.org, account)
		b.Queue(`DELETE FROM members WHERE org_id = $1 AND account_id = $2`, j.org, account)
	} else {
		b.Queue(`UPDATE members SET role = $3 WHERE org_id = $1 AND account_id = $2`, j.org, account, j.patch.Role)
		// Ended for good, so that getting the role back revives nothing.
		b.Queue(`DELETE FROM invitations WHERE org_id = $1 AND inviter_id = $2 AND role <> ALL ($3)`, j.org, account, Invitable(j.patch.Role))
	}
	return change.Detail(change.Diff[change.Role]{Before: j.member.Role, After: j.patch.Role})
}
