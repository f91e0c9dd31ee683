package administration

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/e2e/oauthtest"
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
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"the name changes":                         renaming,
		"a new password ends other sessions":       changingPassword,
		"a new password ends what the old made":    passwordEndsCredentials,
		"a form sent during a reset makes nothing": formDuringReset,
		"signing out everywhere":                   signingOutEverywhere,
		"signing out can end credentials too":      signingOutEndsCredentials,
		"without mail the operator resets it":      operatorResets,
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

// made is what someone with the owner's password could have made, in two orgs, beside a colleague's own.
type made struct {
	*harness.Org
	tokens          []harness.Client
	agents          []*harness.Agent
	link, theirLink string
	colleague       *harness.Person
	colleaguesAgent *harness.Agent
}

func makeCredentials(t *testing.T, o *harness.Org) made {
	t.Helper()
	second, colleague := o.Server.NewOrg(t, "on"), o.Member(t, "admin")
	o.Server.Exec(t, `INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, 'viewer')`, second.ID, o.Owner.ID)
	page := pages.SignIn(t, o.Owner).Get(t, "/o/"+second.ID+"/tokens").Submit("Make token", pages.Fields{"name": "Laptop"})
	elsewhere := harness.Client{URL: o.Server.URL, Token: page.Text("#secret pre")}
	key := o.Owner.Key(t, "Script", "write")
	return made{
		Org: o, tokens: []harness.Client{o.Owner.Client, elsewhere},
		agents: []*harness.Agent{key, key.Key(t, "Script", "read"), elsewhere.Key(t, "Script", "read"), oauthtest.Connect(t, o.Owner, "Writer", "read")},
		link:   invitation(t, o.Owner, "owner"), theirLink: invitation(t, colleague, "viewer"),
		colleague: colleague, colleaguesAgent: colleague.Key(t, "Script", "read"),
	}
}

func (m made) wantEnded(t *testing.T, keptConnections bool) {
	t.Helper()
	for _, token := range m.tokens {
		token.Get(t, "/api/status").Want(http.StatusUnauthorized)
	}
	status, revoked := http.StatusUnauthorized, "3"
	if keptConnections {
		status, revoked = http.StatusOK, ""
	}
	for _, agent := range m.agents {
		agent.Get(t, "/api/status").Want(status)
	}
	pages.New(m.Server.URL).Get(t, m.link).Want(http.StatusGone)
	pages.New(m.Server.URL).Get(t, m.theirLink).Want(http.StatusOK)
	m.colleaguesAgent.Get(t, "/api/status").Want(http.StatusOK)
	m.colleague.Get(t, "/api/audit?action=member_credentials_revoked").Want(http.StatusOK, "items.#", "1",
		"items.0.detail.personal_token_ids.#", "1", "items.0.detail.invitation_ids.#", "1", "items.0.detail.connection_ids.#", revoked)
}

func passwordEndsCredentials(t *testing.T, first *harness.Org) {
	for _, keep := range []bool{false, true} {
		o, fields, flags := first.Server.NewOrg(t, "on"), pages.Fields{"current_password": harness.Password, "password": nextPassword}, []string{}
		if keep {
			fields["connections"], flags = "keep", []string{"--keep-connections"}
		}
		credentials := makeCredentials(t, o)
		pages.SignIn(t, o.Owner).Get(t, "/account").Submit("Change password", fields).Want(http.StatusOK, "personal tokens and open invitations are revoked")
		credentials.wantEnded(t, keep)

		o = first.Server.NewOrg(t, "on")
		credentials = makeCredentials(t, o)
		if out := resetPassword(t, o, o.Owner.Email, flags...); out.Exit != 0 {
			t.Fatalf("%+v", out)
		}
		credentials.wantEnded(t, keep)
	}
}

// afterContinue is a body that is asked for only once the server has begun to read it, and so has loaded the session.
type afterContinue struct {
	io.Reader
	first func()
}

func (b afterContinue) Read(into []byte) (int, error) {
	b.first()
	return b.Reader.Read(into)
}

func formDuringReset(t *testing.T, first *harness.Org) {
	client := oauthtest.Register(t, first.Server.URL, J{})
	for path, form := range map[string]string{
		"/o/ORG/tokens": "name=Late&days=1", "/o/ORG/connect": "agent=Late&scope=read", "/o/ORG/settings/members/invite": "role=owner", client.AuthorizeURL(): "scope=read",
	} {
		o := first.Server.NewOrg(t, "on")
		session := pages.SignIn(t, o.Owner).HTTP
		session.Transport = &http.Transport{ExpectContinueTimeout: time.Minute, DisableKeepAlives: true}
		body := afterContinue{strings.NewReader(form), sync.OnceFunc(func() { resetPassword(t, o, o.Owner.Email) })}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, o.Server.URL+strings.Replace(path, "/ORG/", "/"+o.ID+"/", 1), body)
		request.ContentLength = int64(len(form))
		request.Header = http.Header{"Expect": {"100-continue"}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := session.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		left := o.Server.Count(t, `SELECT count(*) FROM (SELECT org_id FROM tokens UNION ALL SELECT org_id FROM connections
			UNION ALL SELECT org_id FROM invitations) made WHERE org_id = $1`, o.ID)
		if left > 0 || response.StatusCode != http.StatusUnauthorized {
			t.Errorf("%s answered %d and left %d credentials", path, response.StatusCode, left)
		}
	}
}

func resetPassword(t *testing.T, o *harness.Org, email string, flags ...string) harness.Output {
	t.Helper()
	return harness.Run(t, append(o.Server.Env(), "COUNTERSIGN_PASSWORD="+nextPassword), append([]string{"admin", "reset-password", "--email", email}, flags...)...)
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
	o.Owner.Get(t, "/api/status").Want(http.StatusOK)
}

func signingOutEndsCredentials(t *testing.T, o *harness.Org) {
	credentials, here := makeCredentials(t, o), pages.SignIn(t, o.Owner)
	o.Server.Exec(t, `UPDATE accounts SET password_hash = '' WHERE id = $1`, o.Owner.ID) // as with single sign-on
	here.Get(t, "/account").Want(http.StatusOK, "You have none here").
		Submit("Sign out everywhere", pages.Fields{"revoke": "on"}).Want(http.StatusOK, "connections are revoked")
	credentials.wantEnded(t, false)
	wantSignedIn(t, here, o.Owner.Email)
}

func operatorResets(t *testing.T, o *harness.Org) {
	pages.New(o.Server.URL).Get(t, "/login").Lacks("/sso").Follow("Forgot").Want(http.StatusOK, "Ask its operator").Count("input", 0)
	old := pages.SignIn(t, o.Owner)
	if out := resetPassword(t, o, "nobody@example.com"); out.Exit == 0 || !strings.Contains(out.Stderr, "No account has the email nobody@example.com") {
		t.Errorf("for an unknown email: %+v", out)
	}
	if out := resetPassword(t, o, strings.ToUpper(o.Owner.Email)); out.Exit != 0 {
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
	old, nobody, credentials := pages.SignIn(t, o.Owner), newEmail("example.com"), makeCredentials(t, o)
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
	credentials.wantEnded(t, false)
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
