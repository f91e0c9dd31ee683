package invite

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/org"
)

// CodeDeadInvitation is the error of a link that lets nobody in, whatever the cause.
const CodeDeadInvitation fault.Code = "dead-invitation"

// Dead returns that error.
func Dead() error {
	return fault.New(http.StatusGone, CodeDeadInvitation,
		"This invitation has been used or revoked, has expired, or was cut short. Ask whoever sent it for a new link.")
}

func queueByToken(b *pgx.Batch, token string, into **org.Invitation) {
	org.QueueInvitation(b, access.HashToken(strings.TrimSpace(token)), into)
}

// Find returns the invitation of a token, if it is open or the asker has accepted it. The asker is zero for a stranger.
func (s *Invitations) Find(ctx context.Context, token string, asker id.Account) (found *org.Invitation, err error) {
	if err := s.reader.Send(ctx, nil, func(b *pgx.Batch) { queueByToken(b, token, &found) }); err != nil {
		return nil, err
	}
	if found == nil || !found.AcceptedBy.IsZero() && found.AcceptedBy != asker {
		return nil, Dead()
	}
	return found, nil
}

// Accept makes an account a member. One that is a member already keeps its role, and leaves the invitation as it is.
func (s *Invitations) Accept(ctx context.Context, token string, person account.Account) (*org.Invitation, error) {
	return s.accept(ctx, token, person, func(*pgx.Batch) {})
}

// AcceptAsNew stores the account and its membership together, so that one link makes at most one account.
func (s *Invitations) AcceptAsNew(ctx context.Context, token string, newcomer *account.Newcomer) error {
	_, err := s.accept(ctx, token, newcomer.Account, newcomer.Queue)
	return err
}

// accept acts on the inviter's authority, as it stands under the org's lock.
func (s *Invitations) accept(ctx context.Context, token string, person account.Account, first func(*pgx.Batch)) (*org.Invitation, error) {
	found, err := s.Find(ctx, token, person.ID)
	if err != nil {
		return nil, err
	}
	err = s.gate.Transact(ctx, access.ForSession(found.Org, found.Inviter), func(ctx context.Context, tx *gate.Tx) error {
		var locked *org.Invitation
		var member *org.Member
		err := tx.Open(ctx, change.Locks{Org: true}, func(b *pgx.Batch) {
			queueByToken(b, token, &locked)
			org.QueueMember(b, found.Org, person.ID, &member)
		})
		switch {
		case err != nil || member != nil:
			return err
		case locked == nil || !locked.AcceptedBy.IsZero() || !slices.Contains(org.Invitable(tx.View.Person.Role), locked.Role):
			return Dead()
		}
		first(tx.Writes)
		org.QueueJoin(tx.Writes, locked, person.ID)
		joined := event(ActionJoined, person.ID, locked)
		joined.Target = person.Email
		tx.Record(joined)
		return tx.Commit(ctx)
	})
	if fault.Has(err, fault.CodeUnauthorized) {
		err = Dead() // the inviter has just left
	}
	return found, err
}
