package console

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/alexedwards/scs/v2"

	"countersign/internal/account"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

const sessionLifetime = 14 * 24 * time.Hour

// The keys of a session's values.
const (
	accountKey    = "account"
	generationKey = "generation"
	identityKey   = "identity"
	flashKey      = "flash"
)

// The cookies besides the session's.
const (
	browserCookie = "_browser"
	lastOrgCookie = "_org"
	tripCookie    = "_trip"
)

func newSessions(store scs.Store, https bool) *scs.SessionManager {
	sessions := scs.New()
	sessions.Store = store
	sessions.Lifetime = sessionLifetime
	sessions.HashTokenInStore = true
	sessions.Cookie.Name = "countersign"
	if https {
		sessions.Cookie.Name = "__Host-countersign"
		sessions.Cookie.Secure = true
	}
	return sessions
}

// loadSession finds who is signed in. Their roles are read afresh for every request.
func (v *visit) loadSession() error {
	ctx, err := v.console.sessions.Load(v.ctx(), v.cookie(""))
	if err != nil {
		return fmt.Errorf("load session: %w", err)
	}
	v.SetRequest(v.Request().WithContext(ctx))
	accountID, _ := id.Parse[id.Account](v.console.sessions.GetString(ctx, accountKey))
	if accountID.IsZero() {
		return nil
	}
	person, orgs, err := v.console.config.Accounts.Get(ctx, accountID)
	if fault.Has(err, fault.CodeNotFound) {
		return nil
	}
	if err == nil && person.Generation == v.console.sessions.GetInt(ctx, generationKey) {
		v.account, v.orgs = person, orgs
	}
	return err
}

func (v *visit) saveSession() error {
	token, expiry, err := v.console.sessions.Commit(v.ctx())
	if err != nil {
		return fmt.Errorf("save session: %w", err)
	}
	v.console.sessions.WriteSessionCookie(v.ctx(), v.Response(), token, expiry)
	return nil
}

// startSession signs the person in under a new session id.
func (v *visit) startSession(person account.Account) error {
	browser, err := v.console.config.Accounts.Remember(v.ctx(), person, v.cookie(browserCookie))
	if err != nil {
		return err
	}
	v.setCookie(browserCookie, browser)
	if err := v.console.sessions.Destroy(v.ctx()); err != nil {
		return fmt.Errorf("end earlier session: %w", err)
	}
	v.console.sessions.Put(v.ctx(), accountKey, person.ID.String())
	v.console.sessions.Put(v.ctx(), generationKey, person.Generation)
	return v.saveSession()
}

// enter signs the person in and leads on to a page.
func (v *visit) enter(person account.Account, path string) error {
	if err := v.startSession(person); err != nil {
		return err
	}
	return v.redirect(path)
}

// signInOnce is once for a form that yields an account to sign in, so that a repeat gets a session too.
func (v *visit) signInOnce(act func(ctx context.Context) (account.Account, error)) error {
	result, err := v.once(func(ctx context.Context) (string, error) {
		person, err := act(ctx)
		return string(change.Encode(person)), err
	})
	if err != nil {
		return err
	}
	var person account.Account
	if err := change.Decode([]byte(result), &person); err != nil {
		return err
	}
	return v.startSession(person)
}

func (v *visit) endSession() error {
	if err := v.console.sessions.Destroy(v.ctx()); err != nil {
		return fmt.Errorf("end session: %w", err)
	}
	v.console.sessions.WriteSessionCookie(v.ctx(), v.Response(), "", time.Time{})
	return nil
}

// cookie reads the cookie whose name is the session's with this suffix.
func (v *visit) cookie(suffix string) string {
	cookie, err := v.Cookie(v.console.sessions.Cookie.Name + suffix)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(suffix, value string) {
	v.setCookieFor(account.BrowserLifetime, suffix, value)
}

// setCookieFor removes the cookie if the lifetime is negative.
func (v *visit) setCookieFor(lifetime time.Duration, suffix, value string) {
	session := v.console.sessions.Cookie
	v.SetCookie(&http.Cookie{
		Name: session.Name + suffix, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		Secure: session.Secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}
