package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/invite"
	"countersign/internal/org"
	"countersign/views"
)

type memberPages struct {
	invitations *invite.Invitations
}

// MountMembers adds the Members tab of Settings.
func (c *Console) MountMembers(invitations *invite.Invitations) {
	p := memberPages{invitations}
	c.org.GET("/settings/members", opened(p.show))
	c.org.POST("/settings/members/:id", p.setRole)
	c.org.GET("/settings/members/:id/remove", opened(p.askRemoval))
	c.org.POST("/settings/members/:id/remove", p.remove)
	c.org.GET("/settings/members/invite", func(v *visit) error {
		return p.showInvite(v, http.StatusOK, views.Form{Values: url.Values{"role": {string(change.Editor)}, "days": {strconv.Itoa(invite.DefaultDays)}}})
	})
	c.org.POST("/settings/members/invite", p.invite)
	c.org.POST("/settings/members/invitations/:id/revoke", p.revoke)
}

func (p memberPages) show(v *visit, status int, form views.Form) (err error) {
	var list views.MemberList
	list.Administration, _, err = readAdministration(v, func(b *change.Batch) { org.QueueMembers(b, v.org.Org, &list.Members) })
	if err == nil && list.Person.Administers() {
		list.Invitations, err = p.invitations.List(v.ctx(), v.credential())
	}
	if err != nil {
		return err
	}
	return v.page(status, "Members", views.MembersPage(list, unlinked(form)))
}

// unlinked is for a page with no field that an error could point to.
func unlinked(form views.Form) views.Form {
	for i := range form.Errors {
		form.Errors[i].Field = ""
	}
	return form
}

func (p memberPages) setRole(v *visit) error {
	account, err := pathID[id.Account](v, "member")
	if err == nil {
		err = v.submit(change.With(change.OpSetMember, org.MemberPatch{Account: account, Role: change.Role(v.form().Get("role"))}))
	}
	if err != nil {
		return v.invalid(views.Form{}, err, p.show)
	}
	return v.done(v.orgURL("settings", "members"), "The role is saved. It holds for their agents too.")
}

func (p memberPages) askRemoval(v *visit, status int, form views.Form) error {
	account, idErr := pathID[id.Account](v, "member")
	var member *org.Member
	a, _, err := readAdministration(v, func(b *change.Batch) { org.QueueMember(b, v.org.Org, account, &member) })
	if err != nil || member == nil {
		return cmp.Or[error](err, idErr, fault.NotFound("member"))
	}
	if account != a.Person.ID {
		if err := cmp.Or(formFor(change.Admin, a, "remove members"), formFor(member.Role, a, "remove an owner")); err != nil {
			return err
		}
	}
	return v.page(status, "Remove a member", views.RemoveMemberPage(a, unlinked(form), *member))
}

func (p memberPages) remove(v *visit) error {
	account, err := pathID[id.Account](v, "member")
	if err != nil {
		return err
	}
	err = v.submit(change.With(change.OpSetMember, org.MemberPatch{Account: account, Remove: true}))
	switch {
	case err != nil && !fault.Has(err, fault.CodeNotFound):
		return v.invalid(views.Form{}, err, p.askRemoval)
	case account == v.account.ID:
		return v.done("/", "You have left "+v.org.Name+".")
	}
	return v.done(v.orgURL("settings", "members"), "They are no longer a member, and their agents have stopped.")
}

func (p memberPages) showInvite(v *visit, status int, form views.Form) error {
	a, _, err := readAdministration(v, nil)
	if err := cmp.Or(err, formFor(change.Admin, a, "invite people")); err != nil {
		return err
	}
	return v.page(status, "Invite someone", views.InvitePage(a, form))
}

func (p memberPages) invite(v *visit) error {
	form := v.form()
	terms := invite.Terms{Role: change.Role(form.Get("role")), Name: form.Get("name")}
	if typed := form.Trimmed("days"); typed != "" {
		days, _ := strconv.Atoi(typed) // what is not a number is out of range
		terms.Days = &days
	}
	link, err := v.once(func(ctx context.Context) (string, error) {
		issued, err := p.invitations.Create(ctx, v.credential(), terms)
		return issued.URL, err
	})
	if err != nil {
		return v.invalid(form, err, p.showInvite)
	}
	return v.page(http.StatusOK, "Invitation link", views.InvitationLinkPage(v.org.Org, link))
}

func (p memberPages) revoke(v *visit) error {
	invitation, err := pathID[org.InvitationID](v, "invitation")
	if err != nil {
		return err
	}
	switch err := p.invitations.Revoke(v.ctx(), v.credential(), invitation); {
	case fault.Has(err, fault.CodeNotFound):
		return v.done(v.orgURL("settings", "members"), "That link had already ended. If it was accepted, the new member is listed here.")
	case err != nil:
		return err
	}
	return v.done(v.orgURL("settings", "members"), "The invitation is revoked.")
}
