package api

import (
	"cmp"
	"context"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/wire"
)

// MountMembers adds the calls about an org's members.
func (a *API) MountMembers() {
	route(a, op{pattern: "GET /api/members", id: "list-members", summary: "List members by name"}, a.listMembers)
	route(a, op{pattern: "PATCH /api/members/{account_id}", id: "set-member", waits: true, summary: "Change a member's role"}, a.setMember)
	route(a, op{pattern: "DELETE /api/members/{account_id}", id: "remove-member", waits: true, summary: "Remove a member, or leave the org"}, a.removeMember)
}

// OnMember is embedded in the input of a call about one member.
type OnMember struct {
	Call
	Account string `path:"account_id"`
}

func (a *API) listMembers(ctx context.Context, in *Call) (list wire.List[org.Member], err error) {
	_, err = a.reader.Read(ctx, in.credential, func(b *change.Batch) { org.QueueMembers(b, in.credential.Org, &list.Items) })
	return list, err
}

type memberRole struct {
	Role change.Role `json:"role" enum:"owner,admin,editor,viewer"`
}

type setMemberInput struct {
	OnMember
	Sends[memberRole]
}

func (a *API) setMember(ctx context.Context, in *setMemberInput) (org.Member, error) {
	account, idErr := pathID[id.Account]("member", in.Account)
	role, err := change.OneOf("role", in.sent.Role, change.Roles)
	if err = cmp.Or(idErr, err); err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetMember, org.MemberPatch{Account: account, Role: role}))
	}
	if err != nil {
		return org.Member{}, err
	}
	var member *org.Member
	_, err = a.reader.Read(ctx, in.credential, func(b *change.Batch) { org.QueueMember(b, in.credential.Org, account, &member) })
	if err != nil || member == nil {
		return org.Member{}, cmp.Or[error](err, fault.NotFound("member"))
	}
	return *member, nil
}

func (a *API) removeMember(ctx context.Context, in *OnMember) (removal, error) {
	account, err := pathID[id.Account]("member", in.Account)
	if err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetMember, org.MemberPatch{Account: account, Remove: true}))
	}
	return removal{Removed: true}, err
}
