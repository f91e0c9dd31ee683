// Package invite lets people into an org, by invitation links. Like minting, that is not a change that an agent
// can ask for, but it takes the org's lock and goes on the trail.
package invite

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
)

// The actions on the trail.
const (
	ActionInvited change.Action = "invitation_created"
	ActionRevoked change.Action = "invitation_revoked"
	ActionRefused change.Action = "invitation_refused"
	ActionJoined  change.Action = "member_joined"
)

// The life of an invitation, in days.
const (
	DefaultDays = 7
	MaxDays     = 30
)

// maxOpen bounds an org's open invitations, so that they fit on one page.
const maxOpen = 200

// Invitations makes, lists, revokes and accepts invitations.
type Invitations struct {
	reader  *access.Reader
	gate    *gate.Gate
	baseURL string
}

// New returns an Invitations whose links lead to baseURL.
func New(reader *access.Reader, g *gate.Gate, baseURL string) *Invitations {
	return &Invitations{reader: reader, gate: g, baseURL: baseURL}
}

// Terms are what an inviter chooses.
type Terms struct {
	Role change.Role `json:"role" enum:"owner,admin,editor,viewer"`
	Name string      `json:"name,omitempty" doc:"Whom it is for, as a reminder. It does not limit who can accept."`
	Days *int        `json:"days,omitzero" doc:"How long it lasts, from 1 to 30. The default is 7."`
}

func (t *Terms) check() (err error) {
	if t.Role, err = change.OneOf("role", t.Role, change.Roles); err != nil {
		return err
	}
	if t.Days = cmp.Or(t.Days, new(DefaultDays)); *t.Days < 1 || *t.Days > MaxDays {
		return fault.Invalid("days", "days must be from 1 to %d.", MaxDays)
	}
	if t.Name = strings.TrimSpace(t.Name); t.Name != "" {
		t.Name, err = change.ParseName("name", t.Name)
	}
	return err
}

// Issued is a new invitation.
type Issued struct {
	org.Invitation
	URL string `json:"url" doc:"The link to pass on. It is shown only now."`
}

// Create makes an invitation.
func (s *Invitations) Create(ctx context.Context, credential access.Credential, terms Terms) (issued Issued, err error) {
	token, invalid := rand.Text(), terms.check()
	err = s.administer(ctx, credential, func(tx *gate.Tx, open []org.Invitation) error {
		inviter := tx.View.Person
		switch {
		case invalid != nil:
			return invalid
		case !slices.Contains(org.Invitable(inviter.Role), terms.Role):
			return fault.Forbidden(fault.CodePermission, "Only an owner can invite an owner.").On("role")
		case len(open) >= maxOpen:
			return fault.Conflict(fault.CodeTooLarge, "%s has %d open invitations, which is the limit. Revoke some first.", tx.View.Org.Name, maxOpen)
		}
		issued = Issued{URL: s.baseURL + "/join?token=" + token, Invitation: org.Invitation{
			ID: id.New[org.InvitationID](), Org: credential.Org, Role: terms.Role, Name: terms.Name,
			Inviter: inviter.ID, InviterName: inviter.Name, ExpiresAt: tx.View.Now.UTC().AddDate(0, 0, *terms.Days),
		}}
		org.QueueInvite(tx.Writes, &issued.Invitation, access.HashToken(token))
		tx.Record(event(ActionInvited, inviter.ID, &issued.Invitation))
		return nil
	})
	return issued, err
}

// Revoke ends an open invitation.
func (s *Invitations) Revoke(ctx context.Context, credential access.Credential, invitation org.InvitationID) error {
	return s.administer(ctx, credential, func(tx *gate.Tx, open []org.Invitation) error {
		i := slices.IndexFunc(open, func(i org.Invitation) bool { return i.ID == invitation })
		if i < 0 {
			return fault.NotFound("open invitation")
		}
		org.QueueRevokeInvitation(tx.Writes, &open[i])
		tx.Record(event(ActionRevoked, tx.View.Person.ID, &open[i]))
		return nil
	})
}

// List returns the invitations that can still be accepted, newest first.
func (s *Invitations) List(ctx context.Context, credential access.Credential) (open []org.Invitation, err error) {
	view, err := s.reader.Read(ctx, credential, func(b *pgx.Batch) { org.QueueOpenInvitations(b, credential.Org, &open) })
	if err == nil {
		err = mayAdminister(view)
	}
	if err != nil {
		return nil, err
	}
	return open, nil
}

// administer commits what act queues for an owner or admin. A refusal goes on the trail in its place.
func (s *Invitations) administer(ctx context.Context, credential access.Credential, act func(tx *gate.Tx, open []org.Invitation) error) error {
	return s.gate.Transact(ctx, credential, func(ctx context.Context, tx *gate.Tx) error {
		var open []org.Invitation
		locks := change.Locks{Org: !credential.ClaimsAgent()} // an agent is only refused, and need not hold others up
		if err := tx.Open(ctx, locks, func(b *pgx.Batch) { org.QueueOpenInvitations(b, credential.Org, &open) }); err != nil {
			return err
		}
		err := mayAdminister(tx.View)
		if err == nil {
			err = act(tx, open)
		}
		if fault.Has(err, fault.CodePermission) || fault.Has(err, codePersonOnly) {
			refusal := audit.By(&tx.View.Caller, ActionRefused)
			refusal.Target, refusal.Detail = "invitation", audit.Refusal(err)
			tx.Record(refusal)
		} else if err != nil {
			return err
		}
		return cmp.Or(tx.Commit(ctx), err)
	})
}

const codePersonOnly = fault.Code(policy.BecausePersonOnly)

func mayAdminister(view *access.View) error {
	switch {
	case view.IsAgent():
		return fault.Forbidden(codePersonOnly, "Only a person manages invitations. An owner or admin can do it in Settings, under Members.")
	case !view.Person.Administers():
		return fault.Forbidden(fault.CodePermission, "Only an owner or admin of %s manages invitations.", view.Org.Name)
	}
	return nil
}

func event(action change.Action, by id.Account, invitation *org.Invitation) audit.Event {
	return audit.Event{Action: action, Account: by, Target: "invitation as " + string(invitation.Role), Detail: change.Encode(invitation)}
}
