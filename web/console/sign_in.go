package console

import (
	"cmp"
	"net/http"
	"net/netip"

	"countersign/internal/account"
	"countersign/internal/fault"
	"countersign/views"
)

func showSignIn(v *visit) error {
	if !v.account.ID.IsZero() {
		return v.redirect(v.QueryParam("next"))
	}
	switch err := v.console.config.Accounts.CheckSetupToken(v.ctx(), ""); {
	case fault.Has(err, account.CodeWrongSetupToken):
		return v.bare(http.StatusOK, "Set up", views.SetupLinkNeeded(err.Error()))
	case !fault.Has(err, account.CodeAlreadySetUp):
		return err
	}
	return signInPage(v, http.StatusOK, views.Form{Values: v.QueryParams()})
}

func signInPage(v *visit, status int, form views.Form) error {
	return v.bare(status, "Sign in", views.SignIn(form, v.console.config.Accounts.Provider.Name()))
}

func signIn(v *visit) error {
	form := v.form()
	person, err := v.console.config.Accounts.SignIn(v.ctx(), signInAttempt(v, form.Get("email"), form.Get("password")))
	if err != nil {
		return v.invalid(form, err, signInPage)
	}
	return v.enter(person, v.FormValue("next"))
}

func signInAttempt(v *visit, email, password string) account.Attempt {
	return account.Attempt{Email: email, Password: password, Source: visitorAddress(v), Browser: v.cookie(browserCookie)}
}

func visitorAddress(v *visit) netip.Addr {
	source, _ := netip.ParseAddr(v.RealIP()) // all that cannot be read count as one
	return source
}

func signOut(v *visit) error {
	if err := v.endSession(); err != nil {
		return err
	}
	return v.redirect(cmp.Or(v.form().Get("next"), "/login"))
}

func showSetup(v *visit) error {
	if err := v.console.config.Accounts.CheckSetupToken(v.ctx(), v.QueryParam("token")); err != nil {
		return setupRefused(v, err)
	}
	return setupPage(v, http.StatusOK, views.Form{Values: v.QueryParams()})
}

func setupPage(v *visit, status int, form views.Form) error {
	return v.bare(status, "Set up", views.Setup(form))
}

func setUp(v *visit) error {
	form := v.form()
	form.Set("token", v.FormValue("token"))
	person, err := v.console.config.Accounts.SetUp(v.ctx(), form.Get("token"), accountDetails(form))
	if fault.Has(err, fault.CodeInvalid) {
		return v.invalid(form, err, setupPage)
	}
	if err != nil {
		return setupRefused(v, err)
	}
	return v.enter(person, "/orgs/new")
}

func setupRefused(v *visit, err error) error {
	switch {
	case fault.Has(err, account.CodeAlreadySetUp):
		return v.redirect("/login")
	case fault.Has(err, account.CodeWrongSetupToken):
		return v.bare(http.StatusForbidden, "Set up", views.SetupLinkNeeded(err.Error()))
	}
	return err
}

// accountDetails reads views.AccountFields.
func accountDetails(form views.Form) account.Details {
	return account.Details{Name: form.Get("name"), Email: form.Get("email"), Password: form.Get("password")}
}
