package administration

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/e2e/pages"
)

const nextPassword = "another long passphrase"

// wantSignedIn checks whose session this is. An empty email means nobody's.
func wantSignedIn(t *testing.T, s *pages.Session, email string) {
	t.Helper()
	page := s.Get(t, "/account")
	if email != "" {
		page.Want(http.StatusOK, "You sign in as "+email+".")
	} else if page.URL.Path != "/login" {
		t.Fatalf("the session still holds: %s", page.Text("main"))
	}
}

func signInWith(t *testing.T, server *harness.Server, email, password string) *pages.Session {
	t.Helper()
	s := pages.New(server.URL)
	s.Post(t, "/login", url.Values{"email": {email}, "password": {password}})
	return s
}

func TestAccountPage(t *testing.T) {
	t.Parallel()
	scenarios(t, map[string]func(*testing.T, *harness.Org){
		"the name changes":                    renaming,
		"a new password ends other sessions":  changingPassword,
		"signing out everywhere":              signingOutEverywhere,
		"without mail the operator resets it": operatorResets,
	})
}

func renaming(t *testing.T, o *harness.Org) {
	page := pages.SignIn(t, o.Owner).Get(t, "/account")
	page.Submit("Save name", pages.Fields{"name": " "}).Want(http.StatusUnprocessableEntity, "Name is required")
	page.Submit("Save name", pages.Fields{"name": " <b>Chief</b> "}).Want(http.StatusOK, "<b>Chief</b>")
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.0.name", "<b>Chief</b>")
}

func changingPassword(t *testing.T, o *harness.Org) {
	here, there := pages.SignIn(t, o.Owner), pages.SignIn(t, o.Owner)
	page := here.Get(t, "/account")
	page.Submit("Change password", pages.Fields{"current_password": "a guess", "password": nextPassword}).
		Want(http.StatusForbidden).Count("[name=current_password][aria-invalid]", 1).Lacks(nextPassword)
	page.Submit("Change password", pages.Fields{"current_password": harness.Password, "password": "short"}).Want(http.StatusUnprocessableEntity)
	wantSignedIn(t, there, o.Owner.Email)

	page.Submit("Change password", pages.Fields{"current_password": harness.Password, "password": nextPassword}).Want(http.StatusOK, "is changed")
	wantSignedIn(t, here, o.Owner.Email)
	wantSignedIn(t, there, "")
	wantSignedIn(t, signInWith(t, o.Server, o.Owner.Email, harness.Password), "")
	wantSignedIn(t, signInWith(t, o.Server, o.Owner.Email, nextPassword), o.Owner.Email)
}

func signingOutEverywhere(t *testing.T, o *harness.Org) {
	colleague := o.Member(t, "viewer")
	here, there, theirs := pages.SignIn(t, o.Owner), pages.SignIn(t, o.Owner), pages.SignIn(t, colleague)
	page, copied := here.Get(t, "/account"), pages.New(o.Server.URL)
	copied.HTTP.Jar.SetCookies(page.URL, here.HTTP.Jar.Cookies(page.URL))
	wantSignedIn(t, copied, o.Owner.Email)
	page.Submit("Sign out everywhere", nil).Want(http.StatusOK, "signed out everywhere else")
	wantSignedIn(t, here, o.Owner.Email)
	wantSignedIn(t, there, "")
	wantSignedIn(t, copied, "")
	wantSignedIn(t, theirs, colleague.Email)
}

func operatorResets(t *testing.T, o *harness.Org) {
	pages.New(o.Server.URL).Get(t, "/login").Lacks("/sso").Follow("Forgot").Want(http.StatusOK, "Ask its operator").Count("input", 0)
	old := pages.SignIn(t, o.Owner)
	reset := func(email string) harness.Output {
		return harness.Run(t, append(o.Server.Env(), "COUNTERSIGN_PASSWORD="+nextPassword), "admin", "reset-password", "--email", email)
	}
	if out := reset("nobody@example.com"); out.Exit == 0 || !strings.Contains(out.Stderr, "No account has the email nobody@example.com") {
		t.Errorf("for an unknown email: %+v", out)
	}
	if out := reset(strings.ToUpper(o.Owner.Email)); out.Exit != 0 {
		t.Fatalf("%+v", out)
	}
	wantSignedIn(t, old, "")
	wantSignedIn(t, signInWith(t, o.Server, o.Owner.Email, nextPassword), o.Owner.Email)
}

var mailedLink = regexp.MustCompile(`http\S+token=\S+`)

func TestMailedLinks(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	server := harness.Start(t, box.Flags()...)
	for name, run := range map[string]func(*testing.T, *harness.Org, *mailtest.Server){
		"a reset link works once":                   resetByMail,
		"a new account proves its email":            joinByMail,
		"an unconfirmed account confirms its email": confirmByMail,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, server.NewOrg(t, "on"), box)
		})
	}
}

func askReset(t *testing.T, o *harness.Org, email string) *pages.Page {
	t.Helper()
	return pages.New(o.Server.URL).Get(t, "/forgot-password").Submit("Mail me a link", pages.Fields{"email": email})
}

func resetByMail(t *testing.T, o *harness.Org, box *mailtest.Server) {
	old, nobody := pages.SignIn(t, o.Owner), newEmail("example.com")
	for _, status := range []int{http.StatusOK, http.StatusOK, http.StatusOK, http.StatusTooManyRequests} {
		unknown, known := askReset(t, o, nobody).Want(status), askReset(t, o, " "+strings.ToUpper(o.Owner.Email)).Want(status)
		if unknown.Text("body") != known.Text("body") {
			t.Errorf("the pages tell who has an account:\n%s\n%s", unknown.Text("body"), known.Text("body"))
		}
	}
	link := func(nth int) string { return mailedLink.FindString(box.Wait(t, o.Owner.Email, nth).Body) }
	s := pages.New(o.Server.URL)
	o.Server.Exec(t, `UPDATE mailed_links SET expires_at = now() WHERE hash = sha256($1)`, []byte(tokenOf(link(3))))
	s.Get(t, link(3)).Want(http.StatusGone, "Ask for a new one")

	form := s.Get(t, link(1)).Want(http.StatusOK, o.Owner.Email)
	form.Submit("Set password", pages.Fields{"password": "short"}).Want(http.StatusUnprocessableEntity)
	wantSignedIn(t, old, o.Owner.Email)
	form.Submit("Set password", pages.Fields{"password": nextPassword})
	wantSignedIn(t, s, o.Owner.Email)
	wantSignedIn(t, old, "")
	form.Submit("Set password", pages.Fields{"password": "a third passphrase"}).Want(http.StatusGone)
	s.Get(t, link(2)).Want(http.StatusGone)
	wantSignedIn(t, signInWith(t, o.Server, o.Owner.Email, nextPassword), o.Owner.Email)
	if len(box.To(nobody)) > 0 {
		t.Error("an address with no account got mail")
	}
}

// unconfirmed is a member whose account dates from before the server could prove an email.
func unconfirmed(t *testing.T, o *harness.Org) *harness.Person {
	t.Helper()
	member := o.Member(t, "editor")
	o.Server.Exec(t, `UPDATE accounts SET email_confirmed = false WHERE id = $1`, member.ID)
	return member
}

func joinByMail(t *testing.T, o *harness.Org, box *mailtest.Server) {
	squatter, link, s := unconfirmed(t, o), invitation(t, o.Owner, "viewer"), pages.New(o.Server.URL)
	email := squatter.Email
	direct := url.Values{"token": {tokenOf(link)}, "email": {newEmail("example.com")}, "password": {nextPassword}}
	s.Post(t, "/join/new", direct).Want(http.StatusForbidden)
	direct.Set("proof", "made up")
	s.Post(t, "/join/new", direct).Want(http.StatusGone)

	s.Get(t, link).Submit("Continue by email", pages.Fields{"email": o.Owner.Email}).Want(http.StatusOK, "Check your mail")
	s.Get(t, mailedLink.FindString(box.Wait(t, o.Owner.Email, 1).Body)).Want(http.StatusOK, "already has an account").Count("[name=password]", 0)

	s.Get(t, link).Submit("Continue by email", pages.Fields{"email": email}).Want(http.StatusOK, "Check your mail")
	s.Get(t, mailedLink.FindString(box.Wait(t, email, 1).Body)).Want(http.StatusOK, "never confirmed it").
		Submit("Create account and join", pages.Fields{"password": nextPassword})
	s.Get(t, tab(o, "members")).Want(http.StatusOK, email+"Viewer", squatter.ID+"@unconfirmed.invalidEditor")
	wantSignedIn(t, signInWith(t, o.Server, email, harness.Password), "")
}

func confirmByMail(t *testing.T, o *harness.Org, box *mailtest.Server) {
	member := unconfirmed(t, o)
	askReset(t, o, member.Email)
	if body := box.Wait(t, member.Email, 1).Body; mailedLink.MatchString(body) || !strings.Contains(body, "never confirmed") {
		t.Errorf("an unconfirmed address was mailed:\n%s", body)
	}
	s := pages.SignIn(t, member)
	s.Get(t, "/account").Submit("Mail me a link", nil).Want(http.StatusOK, "on its way")
	link := mailedLink.FindString(box.Wait(t, member.Email, 2).Body)
	pages.SignIn(t, o.Owner).Get(t, link).Want(http.StatusForbidden, "for another account")
	s.Get(t, "/reset-password?token="+tokenOf(link)).Want(http.StatusGone)
	s.Get(t, link).Want(http.StatusOK, "Your email is confirmed").Lacks("Mail me a link")
	askReset(t, o, member.Email)
	s.Get(t, mailedLink.FindString(box.Wait(t, member.Email, 3).Body)).Want(http.StatusOK, "Choose a new password")
}
