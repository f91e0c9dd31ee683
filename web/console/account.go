package console

import (
	"context"
	"net/http"

	"countersign/internal/account"
	"countersign/internal/fault"
	"countersign/internal/mint"
	"countersign/views"
)

type accountPages struct {
	accounts *account.Store
	minter   *mint.Minter
}

// MountAccount adds a person's own page, and the pages that reset a forgotten password.
func (c *Console) MountAccount(minter *mint.Minter) {
	p := accountPages{c.config.Accounts, minter}
	c.signedIn.GET("/account", opened(p.show))
	c.signedIn.POST("/account/name", p.rename)
	c.signedIn.POST("/account/password", p.changePassword)
	c.signedIn.POST("/account/sessions", p.endSessions)
	c.signedIn.POST("/account/confirm", p.askConfirmation)
	c.signedIn.GET("/account/confirm", p.confirm)

	c.public.GET("/forgot-password", opened(p.showForgot))
	c.public.POST("/forgot-password", p.askReset)
	c.public.GET("/forgot-password/sent", func(v *visit) error {
		return v.bare(http.StatusOK, "Check your mail", views.CheckMailPage("If that email has an account here, a link is on its way."))
	})
	c.public.GET("/reset-password", func(v *visit) error { return p.showReset(v, http.StatusOK, views.Form{Values: v.QueryParams()}) })
	c.public.POST("/reset-password", p.reset)
}

func (p accountPages) show(v *visit, status int, form views.Form) error {
	fillForm(&form, map[string]string{"name": v.account.Name})
	return v.page(status, "Account", views.AccountPage(v.account, p.accounts.Mail != nil, form))
}

func (p accountPages) rename(v *visit) error {
	form := v.form()
	if err := p.accounts.Rename(v.ctx(), v.account, form.Get("name")); err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.done("/account", "Your name is saved.")
}

func (p accountPages) changePassword(v *visit) error {
	form := v.form()
	message, err := p.setPassword(v, func(ctx context.Context) (account.Account, error) {
		return p.accounts.ChangePassword(ctx, v.account, signInAttempt(v, v.account.Email, form.Get("current_password")), form.Get("password"))
	})
	if err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.done("/account", message)
}

// setPassword runs set, revokes what the old password could have made, and signs the person in again.
func (p accountPages) setPassword(v *visit, set func(context.Context) (account.Account, error)) (message string, err error) {
	keep := views.KeepsConnections(v.form())
	err = v.signInOnce(func(ctx context.Context) (account.Account, error) {
		person, err := set(ctx)
		if err != nil {
			return person, err
		}
		if err := p.minter.RevokeAll(ctx, person.ID, keep); err != nil {
			v.console.config.Log.ErrorContext(ctx, "credentials outlived a password", "account", person.ID, "error", err)
			return person, fault.New(http.StatusServiceUnavailable, fault.CodeUnavailable,
				"Your password is changed, but some of your tokens may still work. Sign in with the new password and change it once more.")
		}
		return person, nil
	})
	message = "Your password is changed, and you are signed out everywhere else. Your personal tokens and open invitations are revoked"
	if keep {
		return message + ".", err
	}
	return message + ", and so are your agents' connections.", err
}

func (p accountPages) endSessions(v *visit) error {
	revoke := v.form().Checked("revoke")
	err := v.signInOnce(func(ctx context.Context) (account.Account, error) {
		person, err := p.accounts.EndSessions(ctx, v.account)
		if err == nil && revoke {
			err = p.minter.SignOutAll(ctx, person.ID)
		}
		return person, err
	})
	switch {
	case err != nil:
		return err
	case revoke:
		return v.done("/account", "You are signed out everywhere else. Your personal tokens, open invitations and agents' connections are revoked.")
	}
	return v.done("/account", "You are signed out everywhere else.")
}

func (p accountPages) askConfirmation(v *visit) error {
	if err := p.accounts.MailConfirmLink(v.ctx(), v.account, visitorAddress(v)); err != nil {
		return v.invalid(views.Form{}, err, p.show)
	}
	return v.done("/account", "A link is on its way to "+v.account.Email+". It works for an hour.")
}

func (p accountPages) confirm(v *visit) error {
	if err := p.accounts.ConfirmEmail(v.ctx(), v.account.ID, v.QueryParam("token")); err != nil {
		return v.invalid(views.Form{}, err, p.show)
	}
	return v.done("/account", "Your email is confirmed.")
}
