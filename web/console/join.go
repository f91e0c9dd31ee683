package console

import (
	"context"
	"net/http"
	"net/url"

	"countersign/internal/account"
	"countersign/internal/id"
	"countersign/internal/invite"
	"countersign/views"
)

type joinPages struct {
	accounts    *account.Store
	invitations *invite.Invitations
}

// MountJoin adds the pages by which people get in: an invitation link, and single sign-on if there is a provider.
func (c *Console) MountJoin(invitations *invite.Invitations) {
	p := joinPages{c.config.Accounts, invitations}
	c.public.GET("/join", func(v *visit) error { return p.show(v, http.StatusOK, views.Form{Values: v.QueryParams()}) })
	c.signedIn.POST("/join", p.accept)
	c.public.POST("/join/new", p.acceptAsNew)
	c.public.POST("/join/mail", p.mailProof)
	c.public.GET("/join/sent", func(v *visit) error {
		return v.bare(http.StatusOK, "Check your mail", views.CheckMailPage("A link to create your account is on its way."))
	})
	if p.accounts.Provider != nil {
		signOnPages(p).mount(c)
	}
}

func (p joinPages) show(v *visit, status int, form views.Form) (err error) {
	j := views.Joining{
		Token: form.Trimmed("token"), SignedIn: v.account,
		Provider: p.accounts.Provider.Name(), Mails: p.accounts.Mail != nil, OnTrust: p.accounts.TakesEmailsOnTrust(),
	}
	if j.Invitation, err = p.invitations.Find(v.ctx(), j.Token, v.account.ID); err != nil {
		return err
	}
	if member := v.membership(j.Org); !member.Org.IsZero() {
		return v.done(views.OrgURL(j.Org), "You are already a member of "+member.Name+", as "+string(member.Role)+".")
	}
	if !j.AcceptedBy.IsZero() {
		return invite.Dead()
	}
	if proof := form.Get("proof"); proof != "" {
		if j.Email, err = p.accounts.ProvenEmail(v.ctx(), proof); err != nil {
			return v.invalid(views.Form{Values: url.Values{"token": {j.Token}}}, err, p.show)
		}
		if j.Holder, err = p.accounts.Holder(v.ctx(), j.Email); err != nil {
			return err
		}
		j.Proof = proof
	}
	return v.bare(status, "Join "+j.OrgName, views.JoinPage(j, form))
}

func (p joinPages) accept(v *visit) error {
	invitation, err := p.invitations.Accept(v.ctx(), v.form().Get("token"), v.account)
	if err != nil {
		return err
	}
	return v.done(views.OrgURL(invitation.Org), "Welcome to "+invitation.OrgName+".")
}

func (p joinPages) acceptAsNew(v *visit) error {
	form := v.form()
	token := form.Get("token")
	err := v.signInOnce(func(ctx context.Context) (account.Account, error) {
		if _, err := p.invitations.Find(ctx, token, id.Account{}); err != nil { // before the work of hashing a stranger's password
			return account.Account{}, err
		}
		newcomer, err := p.accounts.Invited(ctx, accountDetails(form), form.Get("proof"))
		if err != nil {
			return account.Account{}, err
		}
		return newcomer.Account, p.invitations.AcceptAsNew(ctx, token, newcomer)
	})
	if err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.done("/", "Your account is ready. Welcome.")
}

func (p joinPages) mailProof(v *visit) error {
	form := v.form()
	_, err := p.invitations.Find(v.ctx(), form.Get("token"), id.Account{})
	if err == nil {
		err = p.accounts.MailJoinLink(v.ctx(), form.Get("email"), form.Trimmed("token"), visitorAddress(v))
	}
	if err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.redirect("/join/sent")
}
