//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/e2e/stdio"
)

var allPassed = regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed|authorization-code-grant: [1-9]\d* passed, 0 failed`)

func conformance(t *testing.T, args ...string) *stdio.Program {
	t.Helper()
	return stdio.Start(t, outsideClient(t, nil, append([]string{"node_modules/.bin/conformance"}, args...)...))
}

func wantPassed(t *testing.T, run *stdio.Program) {
	t.Helper()
	output, exit := run.Finish()
	if exit != 0 || !allPassed.MatchString(output) {
		t.Fatalf("exit %d\n%s", exit, output)
	}
}

func TestConformance(t *testing.T) {
	server := harness.Start(t)
	org := server.NewOrg(t, "on")
	agent := oauthtest.Connect(t, org.Owner, "Conformance", "write")
	// The suite has no option for a token, so a proxy adds one and passes on all else, Host included.
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+agent.Token)
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	for _, scenario := range []string{"tools-list", "caching", "http-header-validation", "dns-rebinding-protection"} {
		t.Run(scenario, func(t *testing.T) {
			wantPassed(t, conformance(t, "server", "--url", proxy.URL+"/mcp", "--scenario", scenario))
		})
	}

	t.Run("authorization-server-metadata-endpoint", func(t *testing.T) {
		wantPassed(t, conformance(t, "authorization", "--url", server.URL, "--scenario", "authorization-server-metadata-endpoint"))
	})
	t.Run("authorization-code-grant", func(t *testing.T) {
		free := httptest.NewServer(nil)
		free.Close()
		client := oauthtest.Register(t, server.URL, harness.J{"redirect_uris": []string{"http://127.0.0.1/callback"}})
		// The grant needs the metadata that the scenario before it found, so the two run together.
		run := conformance(t, "authorization", "--url", server.URL, "--client-id", client.ID, "--resource", server.URL+"/mcp",
			"--port", strings.TrimPrefix(free.URL, "http://127.0.0.1:"))
		link := run.Line()
		for !strings.HasPrefix(link, server.URL+"/oauth/authorize") {
			link = run.Line()
		}
		session := pages.SignIn(t, org.Owner)
		session.Get(t, session.Get(t, link).Submit("Allow", nil).Want(http.StatusSeeOther).Header.Get("Location"))
		wantPassed(t, run)
	})
}
