package api

import (
	"context"
	"net/http"

	"countersign/internal/invite"
	"countersign/internal/org"
	"countersign/internal/wire"
)

type inviteInput struct {
	Call
	Sends[invite.Terms]
}

type revokeInvitationInput struct {
	Call
	ID string `path:"id"`
}

// MountInvitations adds the calls with which an owner or admin manages invitation links.
func (a *API) MountInvitations(invitations *invite.Invitations) {
	route(a, op{pattern: "GET /api/invitations", id: "list-invitations", summary: "List open invitations, newest first"},
		func(ctx context.Context, in *Call) (wire.List[org.Invitation], error) {
			open, err := invitations.List(ctx, in.credential)
			return wire.List[org.Invitation]{Items: open}, err
		})
	route(a, op{pattern: "POST /api/invitations", id: "invite", summary: "Make an invitation link", status: http.StatusCreated},
		func(ctx context.Context, in *inviteInput) (invite.Issued, error) {
			return invitations.Create(ctx, in.credential, in.sent)
		})
	route(a, op{pattern: "DELETE /api/invitations/{id}", id: "revoke-invitation", summary: "Revoke an invitation"},
		func(ctx context.Context, in *revokeInvitationInput) (removal, error) {
			invitation, err := pathID[org.InvitationID]("open invitation", in.ID)
			if err == nil {
				err = invitations.Revoke(ctx, in.credential, invitation)
			}
			return removal{Removed: true}, err
		})
}
