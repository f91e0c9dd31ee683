package administration

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func newEmail(domain string) string { return strings.ToLower(rand.Text()) + "@" + domain }

func invitation(t *testing.T, by *harness.Person, role string) string {
	t.Helper()
	return by.Post(t, "/api/invitations", J{"role": role}).Want(http.StatusCreated).Text("url")
}

func tokenOf(link string) string { return link[strings.LastIndexByte(link, '=')+1:] }

func TestInvitations(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"a new account joins once":         newAccountJoins,
		"an existing account joins":        existingAccountJoins,
		"of simultaneous holders one wins": simultaneousJoins,
		"a link ends for good":             deadInvitations,
		"who may invite whom":              whoInvites,
	})
}

func newAccountJoins(t *testing.T, o *harness.Org) {
	owner := pages.SignIn(t, o.Owner)
	form := owner.Get(t, tab(o, "members")).Follow("Invite someone")
	link := form.Submit("Create link", pages.Fields{"name": "The accountant", "role": "viewer"}).Want(http.StatusOK).Text("pre")
	form.Submit("Create link", pages.Fields{"name": "The accountant", "role": "viewer"}).Want(http.StatusOK, link)
	owner.Get(t, tab(o, "members")).Want(http.StatusOK, "The accountant", "in 7 days").Lacks(tokenOf(link))
	if n := o.Server.Count(t, `SELECT count(*) FROM invitations i WHERE org_id = $1 AND hash = sha256($2) AND strpos(i::text, $3) = 0`,
		o.ID, []byte(tokenOf(link)), tokenOf(link)); n != 1 {
		t.Errorf("%d invitations are stored as a hash alone, want 1", n)
	}

	email, s := newEmail("example.com"), pages.New(o.Server.URL)
	join := s.Get(t, link).Want(http.StatusOK, "Join Acme", "invited you as viewer")
	join.Submit("Create account", pages.Fields{"email": email, "password": "short"}).Want(http.StatusUnprocessableEntity, "at least 8")
	join.Submit("Create account", pages.Fields{"email": o.Owner.Email, "password": harness.Password}).Want(http.StatusConflict, "already has an account")
	join.Submit("Create account", pages.Fields{"email": " " + strings.ToUpper(email), "password": harness.Password})
	s.Get(t, tab(o, "members")).Want(http.StatusOK, email+"Viewer")

	pages.New(o.Server.URL).Get(t, link).Want(http.StatusGone).Lacks("Acme")
	o.Owner.Get(t, "/api/invitations").Want(http.StatusOK, "items.#", "0")
	o.Owner.Get(t, "/api/audit").Want(http.StatusOK, "items.0.action", "member_joined", "items.0.target", email, "items.1.action", "invitation_created").
		Lacks(tokenOf(link))
}

func existingAccountJoins(t *testing.T, o *harness.Org) {
	link, outsider := invitation(t, o.Owner, "editor"), o.Server.NewOrg(t, "off").Owner
	pages.SignIn(t, o.Owner).Post(t, "/join", url.Values{"token": {tokenOf(link)}})
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.0.role", "owner")

	s := pages.New(o.Server.URL)
	offer := s.Get(t, link).Follow("Sign in to accept").Submit("Sign in", pages.Fields{"email": outsider.Email, "password": harness.Password})
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.#", "1")
	offer.Submit("Accept invitation", nil)
	offer.Submit("Accept invitation", nil)
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.#", "2", "items.1.role", "editor")

	o.Owner.Do(t, http.MethodDelete, "/api/members/"+outsider.ID, nil).Want(http.StatusOK)
	s.Get(t, link).Want(http.StatusGone)
	offer.Submit("Accept invitation", nil).Want(http.StatusGone)
}

func simultaneousJoins(t *testing.T, o *harness.Org) {
	link, domain := invitation(t, o.Owner, "editor"), strings.ToLower(rand.Text())+".example.com"
	var holders sync.WaitGroup
	for range 4 {
		holders.Go(func() {
			form := url.Values{"token": {tokenOf(link)}, "email": {newEmail(domain)}, "password": {harness.Password}}
			pages.New(o.Server.URL).Post(t, "/join/new", form)
		})
	}
	holders.Wait()
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.#", "2")
	if n := o.Server.Count(t, `SELECT count(*) FROM accounts WHERE email LIKE $1`, "%@"+domain); n != 1 {
		t.Errorf("one link made %d accounts", n)
	}
}

func deadInvitations(t *testing.T, o *harness.Org) {
	s := pages.New(o.Server.URL)
	setRole := func(p *harness.Person, role string) {
		o.Owner.Patch(t, "/api/members/"+p.ID, J{"role": role}).Want(http.StatusOK)
	}
	for _, test := range []struct {
		role string
		end  func(inviter *harness.Person)
	}{
		{"viewer", func(*harness.Person) { pages.SignIn(t, o.Owner).Get(t, tab(o, "members")).Submit("Revoke", nil) }},
		{"viewer", func(*harness.Person) {
			o.Server.Exec(t, `UPDATE invitations SET expires_at = now() WHERE org_id = $1`, o.ID)
		}},
		{"viewer", func(p *harness.Person) { o.Owner.Do(t, http.MethodDelete, "/api/members/"+p.ID, nil) }},
		{"viewer", func(p *harness.Person) { setRole(p, "editor"); setRole(p, "owner") }},
		{"owner", func(p *harness.Person) { setRole(p, "admin") }},
	} {
		inviter := o.Member(t, change.Owner)
		form := s.Get(t, invitation(t, inviter, test.role)).Want(http.StatusOK)
		test.end(inviter)
		form.Submit("Create account", pages.Fields{"email": newEmail("example.com"), "password": harness.Password}).Want(http.StatusGone)
		o.Owner.Get(t, "/api/invitations").Want(http.StatusOK, "items.#", "0")
	}
	inviter := o.Member(t, change.Owner)
	link := invitation(t, inviter, "admin")
	setRole(inviter, "admin")
	s.Get(t, link).Want(http.StatusOK)
}

func whoInvites(t *testing.T, o *harness.Org) {
	admin, editor, agent := o.Member(t, change.Admin), o.Member(t, change.Editor), o.Owner.Key(t, "Writer", "write")
	made := admin.Post(t, "/api/invitations", J{"role": "admin", "days": 1}).Want(http.StatusCreated)
	admin.Post(t, "/api/invitations", J{"role": "owner"}).Want(http.StatusForbidden, "code", "permission")
	admin.Post(t, "/api/invitations", J{"role": "viewer", "days": 0}).Want(http.StatusUnprocessableEntity, "field", "days")
	admin.Post(t, "/api/invitations", J{}).Want(http.StatusUnprocessableEntity, "field", "role")
	for code, caller := range map[string]harness.Client{"permission": editor.Client, "person-only": agent.Client} {
		caller.Post(t, "/api/invitations", J{"role": "viewer"}).Want(http.StatusForbidden, "code", code)
		caller.Get(t, "/api/invitations").Want(http.StatusForbidden, "code", code)
		caller.Do(t, http.MethodDelete, "/api/invitations/"+made.Text("id"), nil).Want(http.StatusForbidden, "code", code)
	}
	o.Owner.Get(t, "/api/audit?action=invitation_refused").Want(http.StatusOK, "items.#", "5")
	o.Server.NewOrg(t, "on").Owner.Do(t, http.MethodDelete, "/api/invitations/"+made.Text("id"), nil).Want(http.StatusNotFound)
	o.Owner.Get(t, "/api/invitations").Want(http.StatusOK, "items.#", "1").Lacks(tokenOf(made.Text("url")))
	o.Owner.Do(t, http.MethodDelete, "/api/invitations/"+made.Text("id"), nil).Want(http.StatusOK)
}
