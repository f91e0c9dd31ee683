package console

import (
	"context"

	"countersign/internal/account"
	"countersign/internal/fault"
	"countersign/views"
)

func (p accountPages) showForgot(v *visit, status int, form views.Form) error {
	return v.bare(status, "Reset your password", views.ForgotPasswordPage(form, p.accounts.Mail != nil))
}

func (p accountPages) askReset(v *visit) error {
	form := v.form()
	if err := p.accounts.AskReset(v.ctx(), form.Get("email"), visitorAddress(v)); err != nil {
		return v.invalid(form, err, p.showForgot)
	}
	return v.redirect("/forgot-password/sent")
}

func (p accountPages) showReset(v *visit, status int, form views.Form) error {
	person, err := p.accounts.CheckResetLink(v.ctx(), form.Get("token"))
	if fault.Has(err, account.CodeDeadLink) {
		return v.invalid(views.Form{}, err, p.showForgot)
	}
	if err != nil {
		return err
	}
	return v.bare(status, "Choose a new password", views.ResetPasswordPage(form, person.Email))
}

func (p accountPages) reset(v *visit) error {
	form := v.form()
	message, err := p.setPassword(v, func(ctx context.Context) (account.Account, error) {
		return p.accounts.ResetPassword(ctx, form.Get("token"), form.Get("password"))
	})
	if err != nil {
		return v.invalid(form, err, p.showReset)
	}
	return v.done("/", message)
}
