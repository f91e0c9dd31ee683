package console

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

func setupLink(t *testing.T, server *harness.Server) (link string) {
	t.Helper()
	harness.Eventually(t, "the setup link", func() bool {
		link = regexp.MustCompile(`/setup\?token=\w+`).FindString(server.Log())
		return link != ""
	})
	return link
}

func sessionID(s *pages.Session) string {
	base, _ := url.Parse(s.BaseURL)
	for _, cookie := range s.HTTP.Jar.Cookies(base) {
		if cookie.Name == "countersign" {
			return cookie.Value
		}
	}
	return ""
}

func signIn(t *testing.T, s *pages.Session, email, password string) *pages.Page {
	t.Helper()
	return s.Post(t, "/login", url.Values{"email": {email}, "password": {password}, "next": {"/orgs/new"}})
}

// behindProxy is a visitor whose address a proxy on this machine passes on.
func behindProxy(server *harness.Server, host int) *pages.Session {
	s := pages.New(server.URL)
	s.Header.Set("X-Forwarded-For", fmt.Sprintf("203.0.113.%d", host))
	return s
}

func TestSetupLinkLeadsToAnOrgAndWorksOnce(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	link, s := setupLink(t, server), pages.New(server.URL)
	s.Get(t, "/").Want(http.StatusOK, "Open your setup link")
	s.Get(t, "/setup?token=WRONG").Want(http.StatusForbidden).Count("form", 0)
	s.Post(t, "/setup", url.Values{"email": {"owner@example.com"}, "password": {harness.Password}}).Want(http.StatusForbidden)

	page := s.Get(t, link).Submit("Create account", F{"name": "Owner", "email": "owner", "password": "tiny-pw"}).
		Want(http.StatusUnprocessableEntity, "Email must look like", "Password must be at least 8").
		Count(`.error-summary a[href="#field-email"]`, 1).Count(`#field-email[aria-invalid][value=owner]`, 1).Lacks("tiny-pw")
	page = page.Submit("Create account", F{"email": " Owner@Example.com ", "password": harness.Password}).
		Want(http.StatusOK, "Create an org").Count(`[name=agent_writes][value=off][checked], [name=verification][value=on][checked]`, 2)
	page = page.Submit("Create org", F{"name": "  ", "agent_writes": "on"}).
		Want(http.StatusUnprocessableEntity, "Name is required.").Count(`[name=agent_writes][value=on][checked]`, 1)
	for range 2 {
		page.Submit("Create org", F{"name": "Acme", "verification": "off"}).Want(http.StatusOK, "Acme is ready", "No connections yet")
	}
	equal(t, "orgs", server.Count(t, `SELECT count(*) FROM orgs`), 1)
	equal(t, "orgs as chosen", server.Count(t, `SELECT count(*) FROM orgs WHERE agent_writes = 'on' AND verification = 'off'`), 1)

	other := pages.New(server.URL)
	equal(t, "where a used link leads", other.Get(t, link).URL.Path, "/login")
	signIn(t, other, "OWNER@example.com\t", harness.Password).Want(http.StatusOK, "Create an org")
}

func TestSimultaneousSetupsMakeOneAccount(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	link := setupLink(t, server)
	var visitors sync.WaitGroup
	for i := range 8 {
		visitors.Go(func() {
			pages.New(server.URL).Post(t, link, url.Values{"email": {fmt.Sprintf("owner%d@example.com", i)}, "password": {harness.Password}})
		})
	}
	visitors.Wait()
	equal(t, "accounts", server.Count(t, `SELECT count(*) FROM accounts`), 1)
}

func TestSessionIDChangesAtSignInAndEndsAtSignOut(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	opensWith := func(session string) string {
		s := pages.New(org.Server.URL)
		s.Header.Set("Cookie", "countersign="+session)
		return s.Get(t, at+"/settings").URL.Path
	}
	first := sessionID(owner)
	equal(t, "sessions stored as sent", org.Server.Count(t, `SELECT count(*) FROM sessions WHERE token = $1`, first), 0)
	signIn(t, owner, org.Owner.Email, harness.Password)
	second := sessionID(owner)
	equal(t, "the page for the earlier id", opensWith(first), "/login")
	equal(t, "the page for the new id", opensWith(second), at+"/settings")
	owner.Get(t, at+"/settings").Submit("Sign out", nil)
	equal(t, "the page after signing out", opensWith(second), "/login")
}

func TestSignInReturnsOnlyToThisServer(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	page := pages.New(org.Server.URL).Get(t, at+"/connect?state=revoked").Submit("Sign in", F{"email": org.Owner.Email, "password": harness.Password})
	equal(t, "the page after signing in", page.URL.RequestURI(), at+"/connect?state=revoked")

	owner.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"https://example.com", "//example.com", `/\example.com`, "/\t/example.com", "javascript:alert(1)", ""} {
		equal(t, "where "+next+" leads", owner.Get(t, "/login?next="+url.QueryEscape(next)).Header.Get("Location"), "/")
	}
	equal(t, "where home leads", owner.Get(t, "/").Header.Get("Location"), at+"/review")
}

func TestFailedAttemptsAreThrottledWithoutLockingTheOwnerOut(t *testing.T) {
	t.Parallel()
	org, knownBrowser, _ := start(t, "off")
	server, email := org.Server, org.Owner.Email
	signIn(t, behindProxy(server, 1), "nobody@example.com", "wrong").Want(http.StatusUnauthorized, "The email or password is wrong.")
	exhaust := func(host int) {
		for range 10 {
			signIn(t, behindProxy(server, host), email, "wrong").Want(http.StatusUnauthorized, "The email or password is wrong.")
		}
		signIn(t, behindProxy(server, host), strings.ToUpper(email), harness.Password).Want(http.StatusTooManyRequests, "Try again in")
	}
	exhaust(1)
	signIn(t, behindProxy(server, 100), email, harness.Password).Want(http.StatusOK, "Create an org")
	for host := 2; host <= 5; host++ {
		exhaust(host)
	}
	signIn(t, behindProxy(server, 6), email, harness.Password).Want(http.StatusTooManyRequests)
	signIn(t, knownBrowser, email, harness.Password).Want(http.StatusOK, "Create an org")

	server.Exec(t, `UPDATE rate_counts SET expires_at = now() - interval '1 second'`)
	signIn(t, behindProxy(server, 1), email, harness.Password).Want(http.StatusOK, "Create an org")
}

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://example.com"} {
		owner.Header = http.Header{header: {value}}
		for _, path := range []string{at + "/settings/agent-writes", "/login", "/logout"} {
			owner.Post(t, path, url.Values{"agent_writes": {"on"}}).Want(http.StatusForbidden, "sent from another site")
		}
	}
	org.Owner.Get(t, "/api/orgs/"+org.ID+"/agent-writes").Want(http.StatusOK, "mode", "off")
}

func TestPagesAreNotCachedAndAssetsAre(t *testing.T) {
	t.Parallel()
	_, owner, at := start(t, "off")
	for _, path := range []string{at + "/settings", at + "/connect", at + "/no-such-page", "/no-such-page"} {
		page := owner.Get(t, path).Count("[style], style, script:not([src]), [onclick]", 0).Count("h1", 1)
		equal(t, "Cache-Control", page.Header.Get("Cache-Control"), "no-store")
		equal(t, "a strict policy", strings.HasPrefix(page.Header.Get("Content-Security-Policy"), "default-src 'none'"), true)
		stylesheet := owner.Get(t, page.Find("link[rel=stylesheet]").AttrOr("href", "")).Want(http.StatusOK)
		equal(t, "the stylesheet's Cache-Control", stylesheet.Header.Get("Cache-Control"), "public, max-age=31536000, immutable")
	}
	owner.Get(t, at+"/connect?state=%00").Want(http.StatusBadRequest, "is not text")
}

func TestCookiesAreSecureBehindHTTPS(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--base-url", "https://countersign.example.com")
	s := pages.New(server.URL)
	s.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookies := signIn(t, s, server.NewAccount(t, "Owner").Email, harness.Password).Header.Values("Set-Cookie")
	equal(t, "cookies", len(cookies), 2)
	for _, cookie := range cookies {
		equal(t, cookie+" is guarded", strings.HasPrefix(cookie, "__Host-") && strings.Contains(cookie, "HttpOnly; Secure; SameSite=Lax"), true)
	}
}
