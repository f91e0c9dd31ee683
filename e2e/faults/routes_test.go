package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
	"countersign/internal/policy"
)

// ranks are the callers of testdata/routes.txt, from the least.
var ranks = []string{"anyone", "account", "viewer", "editor", "admin", "owner", "nobody"}

type route struct {
	least, method, pattern, body string
	agents, quiet                bool
}

func (r route) String() string { return r.method + " " + r.pattern }

func (r route) takesTokens() bool {
	return strings.HasPrefix(r.pattern, "/api/") || strings.HasPrefix(r.pattern, "/mcp")
}

func listedRoutes(t *testing.T) (routes []route) {
	t.Helper()
	text, err := os.ReadFile("testdata/routes.txt")
	check(t, err)
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			r := route{method: words[1], pattern: words[2], body: strings.Join(words[3:], " ")}
			r.least, r.agents = strings.CutSuffix(words[0], "+agent")
			r.least, r.quiet = strings.CutPrefix(r.least, "~")
			routes = append(routes, r)
		}
	}
	return routes
}

// servedRoutes asks the server for Echo's routes, and for the calls that the REST door routes itself.
func servedRoutes(t *testing.T, s *harness.Server) map[string]bool {
	t.Helper()
	table := string(operator(s).Get(t, "/routes").Want(http.StatusOK).Body)
	served := map[string]bool{}
	for line := range strings.Lines(table) {
		method, pattern, _ := strings.Cut(strings.TrimSpace(line), " ")
		if method == "echo_route_not_found" || strings.Contains(table, "TRACE "+pattern+"\n") {
			method = "ANY"
		}
		for _, documents := range []string{"/static/", "/.well-known/"} {
			if strings.HasPrefix(pattern, documents) {
				pattern = documents + "*"
			}
		}
		served[strings.Replace(method, "HEAD", "GET", 1)+" "+pattern] = true
	}
	delete(served, "ANY /api/*")
	paths, _ := harness.Client{URL: s.URL}.Get(t, "/api/openapi.json").Want(http.StatusOK).At("paths").(J)
	for pattern, item := range paths {
		operations, _ := item.(J)
		for method := range operations {
			served[strings.ToUpper(method)+" "+pattern] = true
		}
	}
	return served
}

// caller sends its token and its cookies to every route, so a door that took the wrong one would show.
type caller struct {
	rank    string // "agent", or one of ranks
	token   string
	browser *pages.Session
}

func newCaller(t *testing.T, rank string, person *harness.Person) caller {
	return caller{rank: rank, token: person.Token, browser: pages.SignIn(t, person)}
}

func (c caller) may(r route) bool {
	if c.rank == "agent" {
		return r.agents || r.least == "anyone"
	}
	return slices.Index(ranks, c.rank) >= slices.Index(ranks, r.least)
}

// call spreads its calls over addresses, so that the limit on bad tokens stays out of the way.
func (c caller) call(t *testing.T, s *sample, r route) (status int, body string) {
	t.Helper()
	method := r.method
	if method == "ANY" {
		if method = http.MethodGet; r.body != "" {
			method = http.MethodPost
		}
	}
	client := harness.Client{URL: s.Server.URL, Token: c.token}.With("X-Forwarded-For", fmt.Sprintf("192.0.2.%d", len(r.pattern)))
	if r.takesTokens() {
		if c.browser != nil {
			client = client.With("Cookie", cookies(t, c.browser))
		}
		answer := client.With("Accept", "application/json, text/event-stream").Do(t, method, s.address(r.pattern), harness.Raw(s.expand(r.body)))
		return answer.Status, string(answer.Body)
	}
	browser := *cmp.Or(c.browser, pages.New(s.Server.URL))
	browser.HTTP = &http.Client{Jar: browser.HTTP.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	browser.Header = http.Header{"Authorization": {"Bearer " + c.token}}
	var page *pages.Page
	if method == http.MethodGet {
		page = browser.Get(t, s.address(r.pattern))
	} else {
		form, err := url.ParseQuery(s.expand(cmp.Or(r.body, usualForm)))
		check(t, err)
		page = browser.Post(t, s.address(r.pattern), form)
	}
	if strings.HasPrefix(page.Header.Get("Location"), "/login") {
		return http.StatusUnauthorized, ""
	}
	return page.Status, page.Text("main") + page.Body
}

func cookies(t *testing.T, browser *pages.Session) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, browser.BaseURL, nil)
	check(t, err)
	for _, cookie := range browser.HTTP.Jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
	return request.Header.Get("Cookie")
}

// refusals are the statuses that may turn the caller away from a route.
func (c caller) refusals(r route) []int {
	switch {
	case r.takesTokens() && c.token == "", !r.takesTokens() && c.browser == nil:
		return []int{http.StatusUnauthorized}
	case r.quiet:
		return []int{http.StatusForbidden, http.StatusNotFound, http.StatusOK, http.StatusConflict}
	case c.rank == "agent":
		return []int{http.StatusForbidden, http.StatusNotFound, http.StatusAccepted}
	}
	return []int{http.StatusForbidden, http.StatusNotFound}
}

func TestEveryRouteChecksItsCaller(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, sampleFlags(t)...)
	routes, unlisted := listedRoutes(t), servedRoutes(t, s)
	for _, r := range routes {
		if !unlisted[r.String()] {
			t.Errorf("%s is listed twice, or is not served", r)
		}
		delete(unlisted, r.String())
	}
	if len(unlisted) > 0 {
		t.Errorf("say in testdata/routes.txt who may use %q", slices.Sorted(maps.Keys(unlisted)))
	}

	org, other := newSample(t, s), s.NewOrg(t, policy.On)
	signedIn := newCaller(t, "account", other.Owner)
	signedIn.token = ""
	insiders := []caller{
		{rank: "anyone"}, signedIn,
		newCaller(t, "viewer", org.Member(t, change.Viewer)), newCaller(t, "editor", org.Member(t, change.Editor)),
		newCaller(t, "admin", org.Member(t, change.Admin)), newCaller(t, "owner", org.Owner),
		{rank: "agent", token: org.Owner.Key(t, "Caller", "write").Token},
	}
	outsiders := []caller{{rank: "owner", token: other.Owner.Token, browser: signedIn.browser}, {rank: "agent", token: other.Owner.Key(t, "Caller", "write").Token}}

	for _, r := range routes {
		before := org.state(t)
		for _, c := range insiders {
			if !c.may(r) && (c.rank != "owner" || !strings.Contains(r.pattern, "/tokens/")) { // the token is the owner's own
				wantRefused(t, org, r, c, c.rank)
			}
		}
		for _, c := range outsiders {
			if names(r) {
				wantRefused(t, org, r, c, "another org's "+c.rank)
			} else if r.method == http.MethodGet {
				if _, body := c.call(t, org, r); strings.Contains(body, marker) {
					t.Errorf("%s shows this org to another org's %s", r, c.rank)
				}
			}
		}
		if org.state(t) != before {
			t.Errorf("%s changed something for a caller who may not use it", r)
		}
	}
	for _, r := range routes {
		wantLetIn(t, org, r, insiders)
	}
}

// names reports whether a route's path holds an id, which only its own org has.
func names(r route) bool {
	return strings.HasPrefix(r.pattern, "/o/") || strings.Contains(r.pattern, "id}") || strings.Contains(r.pattern, "{org}")
}

func wantRefused(t *testing.T, org *sample, r route, c caller, who string) {
	t.Helper()
	status, body := c.call(t, org, r)
	if !slices.Contains(c.refusals(r), status) || strings.HasPrefix(who, "another") && strings.Contains(body, marker) {
		t.Errorf("%s by %s: status %d, want a refusal: %.120s", r, who, status, body)
	}
}

// wantLetIn reads as everyone who may, and writes as the least of them. A write may find that an earlier one removed its thing.
func wantLetIn(t *testing.T, org *sample, r route, callers []caller) {
	t.Helper()
	wrote := false
	for _, c := range callers {
		if !c.may(r) || c.rank != "agent" && wrote || r.least == "anyone" && c.rank != "anyone" {
			continue
		}
		wrote = r.method != http.MethodGet
		status, body := c.call(t, org, r)
		turnedAway := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound && !wrote
		if status >= http.StatusInternalServerError || turnedAway && r.least != "anyone" {
			t.Errorf("%s by %s: status %d, want to be let in: %.120s", r, c.rank, status, body)
		}
	}
}

func TestEveryRouteAnswers503WhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	t.Run("stopped", func(t *testing.T) {
		t.Parallel()
		s, cluster := startOnOwnCluster(t, sampleFlags(t)...)
		walkWhileAway(t, s, func() { check(t, cluster.Stop()) }, func() {
			cluster.start(t)
			openDB(t, s)
		})
	})
	t.Run("frozen", func(t *testing.T) {
		t.Parallel()
		s, line := startBehindLine(t, sampleFlags(t)...)
		walkWhileAway(t, s, line.freeze, func() {
			line.thaw()
			awaitReady(t, s)
		})
	})
}

func walkWhileAway(t *testing.T, s *harness.Server, leave, comeBack func()) {
	t.Helper()
	org := newSample(t, s)
	owner, agent := newCaller(t, "owner", org.Owner), caller{rank: "agent", token: org.Owner.Key(t, "Caller", "write").Token}
	asAgent := harness.Client{URL: s.URL, Token: agent.token}
	before := org.state(t)

	leave()
	for _, r := range listedRoutes(t) {
		c := owner
		if r.least == "nobody" && r.agents {
			c = agent
		}
		if r.least != "anyone" || r.pattern == "/readyz" || r.pattern == "/login" {
			if status, body := c.call(t, org, r); status != http.StatusServiceUnavailable {
				t.Errorf("%s: status %d: %.120s", r, status, body)
			}
		}
	}
	asAgent.RPC(t, "tools/call", J{"name": "create", "arguments": J{"path": "a", "body": "Text."}}).Want(http.StatusServiceUnavailable)
	pages.New(s.URL).Post(t, "/login", url.Values{"email": {org.Owner.Email}, "password": {harness.Password}}).Want(http.StatusServiceUnavailable)
	pages.New(s.URL).Post(t, "/oauth/device", url.Values{"client_id": {"countersign"}}).Want(http.StatusServiceUnavailable)
	asAgent.Get(t, "/healthz").Want(http.StatusOK)

	comeBack()
	if org.state(t) != before {
		t.Error("something was let through")
	}
	asAgent.Get(t, "/readyz").Want(http.StatusOK)
	asAgent.Create(t, "a", "Text.").Want(http.StatusOK)
}
