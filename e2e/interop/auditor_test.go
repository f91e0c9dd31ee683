//go:build interop

package interop

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// auditor is a browser that checks the pages that it is led to.
type auditor struct {
	*browser.Browser
	t          *testing.T
	server     string
	axe        string
	complaints func() []browser.Complaint
}

func newAuditor(t *testing.T, server *harness.Server) *auditor {
	t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Fatal(err)
	}
	b := browser.Open(t)
	return &auditor{Browser: b, t: t, server: server.URL, axe: string(axe), complaints: b.Complaints()}
}

func (a *auditor) signIn(person *harness.Person) {
	a.t.Helper()
	a.Go(a.server + "/login")
	a.EnterPassword(person.Email, harness.Password)
}

const (
	everyRule   = `["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]`
	colourRules = `["color-contrast", "link-in-text-block"]`
)

// faults lists what is wrong with the page as it stands. Every rule runs in each theme, one wide and one narrow.
func (a *auditor) faults() (found []string) {
	a.t.Helper()
	browser.Eval[bool](a.Browser, a.axe+"\n;true")
	for _, view := range []struct {
		width        int64
		theme, rules string
	}{{browser.Wide, "light", everyRule}, {browser.Wide, "dark", colourRules}, {browser.Narrow, "dark", everyRule}} {
		a.View(view.width, view.theme)
		for _, violation := range browser.Eval[[]string](a.Browser, `axe.run({runOnly: `+view.rules+`, resultTypes: ["violations"], preload: false}).then(
			r => r.violations.map(v => v.id + " (" + v.nodes.length + "): " + v.nodes[0].html.slice(0, 200) + "\n" + v.nodes[0].failureSummary.slice(0, 300)))`) {
			found = append(found, fmt.Sprintf("%d px, %s: %s", view.width, view.theme, violation))
		}
	}
	for _, complaint := range a.complaints() {
		// Chromium also reports a page's own status, which the test has chosen.
		if !strings.Contains(complaint.Text, "status of ") || complaint.URL != a.URL() {
			found = append(found, "in the console: "+complaint.Text+" "+complaint.URL)
		}
	}
	return found
}

func (a *auditor) check(name string) {
	a.t.Helper()
	for _, fault := range a.faults() {
		a.t.Errorf("%s, %s", name, fault)
	}
	a.Look(strings.ToLower(a.t.Name()[strings.LastIndex(a.t.Name(), "/")+1:]) + "-" + name)
}

func (a *auditor) checkStatus(name string, got, want int) {
	a.t.Helper()
	if got != want {
		a.t.Errorf("%s: status %d, want %d\n%.500s", name, got, want, a.Text("main"))
	}
	a.check(name)
}

func (a *auditor) open(path string) int {
	a.t.Helper()
	return a.Go(a.server + strings.TrimPrefix(path, a.server))
}

func (a *auditor) visit(name, path string, status int) {
	a.t.Helper()
	a.checkStatus(name, a.open(path), status)
}

// send fills in fields and presses a button. The server judges the form, not the browser.
func (a *auditor) send(button string, fields pages.Fields) int {
	a.t.Helper()
	script := `for (const form of document.forms) form.noValidate = true;`
	for name, value := range fields {
		script += fmt.Sprintf(`for (const e of document.getElementsByName(%q)) e.type === "radio" ? e.checked = e.value === %[2]q : e.value = %[2]q;`, name, value)
	}
	browser.Eval[bool](a.Browser, script+"true")
	return a.Press(button)
}

func (a *auditor) submit(name, button string, fields pages.Fields, status int) {
	a.t.Helper()
	a.checkStatus(name, a.send(button, fields), status)
}

var variableSegment = regexp.MustCompile(`/[^/]*\d[^/]*`)

// routeOf names the route of a path, such as record-id-edit.
func routeOf(org *harness.Org, path string) string {
	path = strings.TrimPrefix(path, "/o/"+org.ID)
	if strings.HasPrefix(path, "/records/") {
		return "records-path"
	}
	return strings.ReplaceAll(strings.Trim(variableSegment.ReplaceAllString(path, "/id"), "/"), "/", "-")
}

// crawl follows every link that a member can reach from the landing page, and fails on one that is dead.
// It returns the first address of each route that gives a page.
func crawl(t *testing.T, org *harness.Org, person *harness.Person) map[string]string {
	t.Helper()
	session, routes := pages.SignIn(t, person), map[string]string{}
	type link struct{ to, from string }
	queue, seen := []link{{to: "/"}}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		page := session.Get(t, queue[0].to)
		if page.Status != http.StatusOK {
			t.Errorf("%s links to %s, which answers %d: %.200s", queue[0].from, queue[0].to, page.Status, page.Text("main"))
			continue
		}
		if !strings.HasPrefix(page.Header.Get("Content-Type"), "text/html") {
			continue
		}
		if route := routeOf(org, page.URL.Path); routes[route] == "" {
			routes[route] = page.URL.RequestURI()
		}
		for _, a := range page.Find("a[href]:not(.formatted a)").EachIter() {
			to, err := page.URL.Parse(a.AttrOr("href", ""))
			if err != nil {
				t.Fatal(err)
			}
			if key := linkKey(to); to.Host == page.URL.Host && !seen[key] {
				seen[key] = true
				queue = append(queue, link{to.RequestURI(), page.URL.Path})
			}
		}
	}
	return routes
}

// linkKey is the same for links that differ only in their query's values.
func linkKey(to *url.URL) string {
	names := strings.Join(slices.Sorted(maps.Keys(to.Query())), "&")
	if names != "" && !to.Query().Has("folder") {
		return variableSegment.ReplaceAllString(to.Path, "/id") + "?" + names
	}
	return to.RequestURI()
}
