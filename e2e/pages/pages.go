// Package pages uses the console as a browser with no JavaScript does: real HTTP, cookies, links and forms.
package pages

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"countersign/e2e/harness"
)

// Session is one browser's cookies.
type Session struct {
	BaseURL string
	HTTP    *http.Client
	// Header is sent with every request.
	Header http.Header
}

// New returns a session that is not signed in. It follows redirects only within the server.
func New(baseURL string) *Session {
	jar, _ := cookiejar.New(nil) // fails only on options
	return &Session{BaseURL: baseURL, Header: http.Header{}, HTTP: &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != via[0].URL.Host || len(via) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

// SignIn returns a session of a member.
func SignIn(tb testing.TB, person *harness.Person) *Session {
	tb.Helper()
	s := New(person.URL)
	page := s.Get(tb, "/login").Submit("Sign in", Fields{"email": person.Email, "password": harness.Password})
	if page.URL.Path == "/login" {
		tb.Fatalf("signing in failed: %s", page.Text("main"))
	}
	return s
}

// Get opens a path or a URL.
func (s *Session) Get(tb testing.TB, address string) *Page {
	tb.Helper()
	return s.send(tb, http.MethodGet, address, nil, "")
}

// Post sends a form that no page offered.
func (s *Session) Post(tb testing.TB, address string, form url.Values) *Page {
	tb.Helper()
	return s.send(tb, http.MethodPost, address, form, "")
}

func (s *Session) send(tb testing.TB, method, address string, form url.Values, referrer string) *Page {
	tb.Helper()
	if strings.HasPrefix(address, "/") {
		address = s.BaseURL + address
	}
	request, err := http.NewRequestWithContext(context.Background(), method, address, strings.NewReader(form.Encode()))
	if err != nil {
		tb.Fatal(err)
	}
	request.Header = s.Header.Clone()
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if referrer != "" {
		request.Header.Set("Referer", referrer)
	}
	response, err := s.HTTP.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		tb.Fatal(err)
	}
	document, err := goquery.NewDocumentFromReader(bytes.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	return &Page{Document: document, Status: response.StatusCode, Header: response.Header, URL: response.Request.URL, Body: string(body), tb: tb, session: s}
}

// Page is where a request ended, after its redirects.
type Page struct {
	*goquery.Document
	Status int
	Header http.Header
	URL    *url.URL
	Body   string

	tb      testing.TB
	session *Session
}

func words(selection *goquery.Selection) string {
	return strings.Join(strings.Fields(selection.Text()), " ")
}

// Text is the text of what a selector matches, with its white space folded.
func (p *Page) Text(selector string) string { return words(p.Find(selector)) }

// Want fails the test unless the status is this and the page shows each text.
func (p *Page) Want(status int, texts ...string) *Page {
	p.tb.Helper()
	shown := p.Text("body")
	if p.Status != status {
		p.tb.Fatalf("%s: status %d, want %d\n%.2000s", p.URL.Path, p.Status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.tb.Fatalf("%s does not show %q\n%.3000s", p.URL.Path, text, shown)
		}
	}
	return p
}

// Lacks fails the test if any of the texts is in the page or its source.
func (p *Page) Lacks(texts ...string) *Page {
	p.tb.Helper()
	for _, text := range texts {
		if shown := p.Text("body"); strings.Contains(shown, text) || strings.Contains(p.Body, text) {
			p.tb.Fatalf("%s holds %q\n%.3000s", p.URL.Path, text, shown)
		}
	}
	return p
}

// Count fails the test unless a selector matches exactly n elements.
func (p *Page) Count(selector string, n int) *Page {
	p.tb.Helper()
	if found := p.Find(selector).Length(); found != n {
		p.tb.Fatalf("%s has %d of %s, want %d\n%.3000s", p.URL.Path, found, selector, n, p.Text("body"))
	}
	return p
}

// labelled finds the first element whose text is the label or, failing that, starts with it.
func (p *Page) labelled(selector, label string) *goquery.Selection {
	p.tb.Helper()
	all := p.Find(selector)
	for _, matches := range []func(string, string) bool{strings.EqualFold, strings.HasPrefix} {
		if found := all.FilterFunction(func(_ int, s *goquery.Selection) bool { return matches(words(s), label) }); found.Length() > 0 {
			return found.First()
		}
	}
	p.tb.Fatalf("%s has no %s labelled %q\n%.3000s", p.URL.Path, selector, label, p.Text("body"))
	return nil
}

func (p *Page) resolve(reference string) *url.URL {
	p.tb.Helper()
	address, err := p.URL.Parse(reference)
	if err != nil {
		p.tb.Fatal(err)
	}
	return address
}

// Follow opens the link with this text.
func (p *Page) Follow(label string) *Page {
	p.tb.Helper()
	return p.session.send(p.tb, http.MethodGet, p.resolve(p.labelled("a", label).AttrOr("href", "")).String(), nil, p.URL.String())
}
