package console

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"countersign/internal/account"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/views"
)

// SignOnCallback is the path that the provider sends people back to.
const SignOnCallback = "/sso/callback"

// signOnPatience is how long someone has at the provider, and again to say whose account theirs is.
const signOnPatience = 15 * time.Minute

type signOnPages joinPages

func (p signOnPages) mount(c *Console) {
	c.public.GET("/sso", p.start)
	c.public.GET(SignOnCallback, p.finish)
	c.public.GET("/sso/account", opened(p.showFirst))
	c.public.POST("/sso/account", p.settle)
}

func (p signOnPages) start(v *visit) error {
	trip := rand.Text()
	page, err := p.accounts.Provider.Start(v.ctx(), account.Trip(trip))
	if err != nil {
		return v.invalid(views.Form{Values: v.QueryParams()}, err, signInPage)
	}
	v.setCookieFor(signOnPatience, tripCookie, url.Values{"trip": {trip}, "next": {v.QueryParam("next")}}.Encode())
	return v.Redirect(http.StatusSeeOther, page)
}

func (p signOnPages) finish(v *visit) error {
	kept, _ := url.ParseQuery(v.cookie(tripCookie)) // without a trip, Finish refuses
	identity, err := p.accounts.Provider.Finish(v.ctx(), account.Trip(kept.Get("trip")), v.QueryParams())
	if err != nil {
		return v.invalid(views.Form{Values: kept}, err, signInPage)
	}
	v.setCookieFor(-time.Second, tripCookie, "")
	person, err := p.accounts.ByIdentity(v.ctx(), identity)
	if err != nil {
		return err
	}
	if !person.ID.IsZero() {
		return v.enter(person, kept.Get("next"))
	}
	sessions := v.console.sessions
	if err := sessions.Destroy(v.ctx()); err != nil {
		return fmt.Errorf("end earlier session: %w", err)
	}
	sessions.Put(v.ctx(), identityKey, []byte(change.Encode(identity)))
	sessions.SetDeadline(v.ctx(), time.Now().Add(signOnPatience))
	if err := v.saveSession(); err != nil {
		return err
	}
	return v.redirect("/sso/account?" + url.Values{"next": {kept.Get("next")}}.Encode())
}

// waitingIdentity is the one that finish found no account for.
func waitingIdentity(v *visit) (identity account.Identity, ok bool) {
	ok = change.Decode(v.console.sessions.GetBytes(v.ctx(), identityKey), &identity) == nil
	return identity, ok
}

// invitationInNext is the token of the invitation that the person was on their way to, if any.
func invitationInNext(v *visit) string {
	if token, ok := strings.CutPrefix(v.QueryParam("next"), views.JoinURL("")); ok {
		return token
	}
	return ""
}

func (p signOnPages) showFirst(v *visit, status int, form views.Form) (err error) {
	identity, ok := waitingIdentity(v)
	if !ok {
		return v.redirect("/login?" + v.QueryString())
	}
	first := views.FirstSignOn{Email: identity.Email, Provider: p.accounts.Provider.Name()}
	if first.Holder, err = p.accounts.Holder(v.ctx(), identity.Email); err != nil {
		return err
	}
	if token := invitationInNext(v); token != "" {
		if first.Joins, err = p.invitations.Find(v.ctx(), token, id.Account{}); err != nil {
			return err
		}
	}
	first.MayCreate = !first.Holder.EmailConfirmed && (first.Joins != nil || p.accounts.Provider.Admits(identity.Email))
	if first.Holder.ID.IsZero() && !first.MayCreate {
		return v.invalid(views.Form{}, account.NotInvited(identity.Email), signInPage)
	}
	fillForm(&form, map[string]string{"name": identity.Name})
	return v.bare(status, "Your account", views.FirstSignOnPage(first, form))
}

func (p signOnPages) settle(v *visit) error {
	identity, ok := waitingIdentity(v)
	if !ok {
		return v.redirect("/login?" + v.QueryString())
	}
	form, next := v.form(), v.QueryParam("next")
	err := v.signInOnce(func(ctx context.Context) (account.Account, error) {
		if !form.Checked("create") {
			return p.accounts.Connect(ctx, identity, signInAttempt(v, identity.Email, form.Get("password")))
		}
		newcomer, err := identity.Newcomer(form.Get("name"))
		if err != nil {
			return account.Account{}, err
		}
		if token := invitationInNext(v); token != "" {
			next = "/"
			return newcomer.Account, p.invitations.AcceptAsNew(ctx, token, newcomer)
		}
		return newcomer.Account, p.accounts.Admit(ctx, newcomer)
	})
	if err != nil {
		return v.invalid(form, err, p.showFirst)
	}
	return v.redirect(next)
}
