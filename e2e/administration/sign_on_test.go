package administration

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// signOn is a server with a provider, which admits staff.example.com without an invitation.
type signOn struct {
	*harness.Server
	provider *mockoidc.MockOIDC
}

func startSignOn(t *testing.T, more ...string) signOn {
	t.Helper()
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Shutdown() })
	return signOn{provider: provider, Server: harness.Start(t, append(more,
		"--oidc-issuer", provider.Issuer(), "--oidc-client-id="+provider.ClientID, "--oidc-client-secret="+provider.ClientSecret,
		"--oidc-name", "Staff login", "--oidc-domains", "Staff.example.com")...)}
}

func verified(subject, email string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: subject, Email: email, EmailVerified: true}
}

// authorize takes the user through the provider, and returns the address that it sends them back to.
// alter, if given, changes what the provider is asked.
func (s signOn) authorize(t *testing.T, session *pages.Session, from string, user *mockoidc.MockUser, alter ...string) string {
	t.Helper()
	start := session.Get(t, session.Get(t, from).Find(`a[href^="/sso"]`).AttrOr("href", "/none")).Want(http.StatusSeeOther)
	asked, err := url.Parse(start.Header.Get("Location"))
	if err != nil {
		t.Fatal(err)
	}
	query := asked.Query()
	for i := 0; i < len(alter); i += 2 {
		query.Set(alter[i], alter[i+1])
	}
	asked.RawQuery = query.Encode()
	s.provider.QueueUser(user)
	return session.Get(t, asked.String()).Want(http.StatusFound).Header.Get("Location")
}

func (s signOn) arrive(t *testing.T, from string, user *mockoidc.MockUser) (*pages.Session, *pages.Page) {
	t.Helper()
	session := pages.New(s.URL)
	return session, session.Get(t, s.authorize(t, session, from, user))
}

// The provider takes its users from one queue, so these run in turn.
func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	s := startSignOn(t)
	for name, run := range map[string]func(*testing.T, *harness.Org){
		"a listed domain gets an account and no org": s.listedDomain,
		"anyone else needs an invitation":            s.invited,
		"an email alone opens no account":            s.existingAccount,
		"an unconfirmed account cannot squat":        s.squatter,
		"an answer that is not ours is refused":      s.wrongAnswers,
	} {
		t.Run(name, func(t *testing.T) { run(t, s.NewOrg(t, "on")) })
	}
}

func (s signOn) listedDomain(t *testing.T, o *harness.Org) {
	email := newEmail("staff.example.com")
	session, page := s.arrive(t, "/login", verified("staff", strings.ToUpper(email)))
	wantSignedIn(t, session, "")
	page.Want(http.StatusOK, "Create your account").Submit("Create account", nil)
	session.Get(t, tab(o, "members")).Want(http.StatusNotFound)

	_, page = s.arrive(t, "/account", verified("staff", newEmail("elsewhere.example.com")))
	page.Want(http.StatusOK, "You sign in as "+email, "You have none here")

	session, page = s.arrive(t, "/login", verified("successor", email))
	page.Want(http.StatusOK, "belongs to another identity").Count("button", 0)
	session.Post(t, "/sso/account", url.Values{"create": {"on"}}).Want(http.StatusConflict)
	wantSignedIn(t, session, "")
}

func (s signOn) invited(t *testing.T, o *harness.Org) {
	user := verified("guest", newEmail("notstaff.example.com"))
	session, page := s.arrive(t, "/login", user)
	page.Want(http.StatusForbidden, "has no account here")
	session.Post(t, "/sso/account", url.Values{"create": {"on"}}).Want(http.StatusForbidden)

	link := invitation(t, o.Owner, "viewer")
	session.Post(t, "/join/new", url.Values{"token": {tokenOf(link)}, "email": {user.Email}, "password": {nextPassword}}).Want(http.StatusForbidden)
	session, page = s.arrive(t, link, user)
	page.Want(http.StatusOK, "You join Acme as viewer").Submit("Create account", pages.Fields{"name": "The guest"})
	session.Get(t, tab(o, "members")).Want(http.StatusOK, user.Email+"Viewer")
	pages.New(s.URL).Get(t, link).Want(http.StatusGone)
}

func (s signOn) existingAccount(t *testing.T, o *harness.Org) {
	user := verified("owner", o.Owner.Email)
	session, page := s.arrive(t, tab(o, "members"), user)
	page.Want(http.StatusOK, "Enter its password").Lacks("Create account").Submit("Connect", pages.Fields{"password": "a guess"}).Want(http.StatusUnauthorized)
	wantSignedIn(t, session, "")
	page.Submit("Connect", pages.Fields{"password": harness.Password}).Want(http.StatusOK, "Invite someone")

	session, _ = s.arrive(t, "/login?next=//elsewhere.example.com", user)
	wantSignedIn(t, session, o.Owner.Email)
}

func (s signOn) squatter(t *testing.T, o *harness.Org) {
	squatter, theirs := unconfirmed(t, o), s.NewOrg(t, "on")
	session, page := s.arrive(t, invitation(t, theirs.Owner, "admin"), verified("rightful", squatter.Email))
	page.Want(http.StatusOK, "Not your account?").Submit("Create account", nil)
	wantSignedIn(t, session, squatter.Email)
	session.Get(t, tab(theirs, "members")).Want(http.StatusOK)
	session.Get(t, tab(o, "members")).Want(http.StatusNotFound)
	wantSignedIn(t, signInWith(t, s.Server, squatter.Email, harness.Password), "")
}

func (s signOn) wrongAnswers(t *testing.T, o *harness.Org) {
	user := verified("known", o.Owner.Email)
	_, page := s.arrive(t, "/login", user)
	page.Submit("Connect", pages.Fields{"password": harness.Password})

	for _, test := range []struct {
		user   *mockoidc.MockUser
		alter  []string
		status int
	}{
		{&mockoidc.MockUser{Subject: "new", Email: newEmail("staff.example.com")}, nil, http.StatusForbidden},
		{&mockoidc.MockUser{Subject: user.Subject, Email: user.Email}, nil, http.StatusForbidden},
		{verified("lookalike", "\u212aeeper@staff.example.com"), nil, http.StatusForbidden},
		{user, []string{"state", "another"}, http.StatusForbidden},
		{user, []string{"nonce", "another"}, http.StatusFailedDependency},
		{user, []string{"code_challenge", strings.Repeat("a", 43)}, http.StatusFailedDependency},
	} {
		session := pages.New(s.URL)
		session.Get(t, s.authorize(t, session, "/login", test.user, test.alter...)).Want(test.status, "Sign in with Staff login")
		wantSignedIn(t, session, "")
	}
	starter, other := pages.New(s.URL), pages.New(s.URL)
	callback := s.authorize(t, starter, "/login", user)
	other.Get(t, callback).Want(http.StatusForbidden, "did not start in this browser")
	starter.Get(t, callback)
	wantSignedIn(t, starter, o.Owner.Email)
	starter.Get(t, callback).Want(http.StatusForbidden)
}
