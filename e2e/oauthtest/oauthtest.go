// Package oauthtest plays an OAuth client, so that a test can get a connection the way a real client does.
package oauthtest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// Callback is the redirect URI that a client has unless it says otherwise. Nothing is ever sent there.
const Callback = "https://client.example/callback"

// Connect gives the person's agent of this name an OAuth connection with the scope, by registration, consent and exchange.
// more are other choices on the consent page, such as write_mode and untrusted.
func Connect(tb testing.TB, person *harness.Person, agentName, scope string, more ...pages.Fields) *harness.Agent {
	tb.Helper()
	client := Register(tb, person.URL, harness.J{"client_name": agentName})
	choices := pages.Fields{"scope": scope}
	for _, fields := range more {
		maps.Copy(choices, fields)
	}
	org := person.Get(tb, "/api/status").Want(http.StatusOK).Text("org_id")
	code := Answer(tb, pages.SignIn(tb, person).Get(tb, client.AuthorizeURL("org", org)).Submit("Allow", choices)).Get("code")
	return client.Agent(tb, client.Exchange(tb, code))
}

// Client is one OAuth client of one server.
type Client struct {
	Server   harness.Client
	ID       string
	Verifier string
}

// New returns a client with an id that it already has.
func New(serverURL, clientID string) *Client {
	return &Client{Server: harness.Client{URL: serverURL}, ID: clientID, Verifier: oauth2.GenerateVerifier()}
}

var registered atomic.Uint32

// Register registers a client. Its redirect URI is Callback unless the metadata has others.
func Register(tb testing.TB, serverURL string, metadata harness.J) *Client {
	tb.Helper()
	if metadata["redirect_uris"] == nil {
		metadata["redirect_uris"] = []string{Callback}
	}
	// Each client comes from an address of its own, so that a busy test stays under the limit on registrations.
	from := harness.Client{URL: serverURL}.With("X-Forwarded-For", fmt.Sprintf("2001:db8:1:%x::1", uint16(registered.Add(1))))
	return New(serverURL, from.Post(tb, "/oauth/register", metadata).Want(http.StatusCreated).Text("client_id"))
}

// with sets pairs of name and value, and takes out each name whose value is empty.
func with(values url.Values, pairs []string) string {
	for i := 0; i < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return values.Encode()
}

// AuthorizeURL is the path and query of a good request for consent, changed by the pairs of name and value.
func (c *Client) AuthorizeURL(pairs ...string) string {
	return "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {c.ID}, "redirect_uri": {Callback},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.Verifier)}, "code_challenge_method": {"S256"},
	}, pairs)
}

// Answer is the query that a page sends to the client.
func Answer(tb testing.TB, page *pages.Page) url.Values {
	tb.Helper()
	to, err := url.Parse(page.Want(http.StatusSeeOther).Header.Get("Location"))
	if err != nil {
		tb.Fatal(err)
	}
	return to.Query()
}

// Post sends the client's id and the pairs of name and value as a form.
func (c *Client) Post(tb testing.TB, path string, pairs ...string) *harness.Response {
	tb.Helper()
	return c.Server.With("Content-Type", "application/x-www-form-urlencoded").Post(tb, path, harness.Raw(with(url.Values{"client_id": {c.ID}}, pairs)))
}

// Exchange asks for a code's tokens.
func (c *Client) Exchange(tb testing.TB, code string, pairs ...string) *harness.Response {
	tb.Helper()
	return c.Post(tb, "/oauth/token", append([]string{"grant_type", "authorization_code", "code", code, "code_verifier", c.Verifier}, pairs...)...)
}

// Refresh asks for new tokens in place of these.
func (c *Client) Refresh(tb testing.TB, tokens *harness.Response, pairs ...string) *harness.Response {
	tb.Helper()
	return c.Post(tb, "/oauth/token", append([]string{"grant_type", "refresh_token", "refresh_token", tokens.Text("refresh_token")}, pairs...)...)
}

// Agent calls with the access token of a token response.
func (c *Client) Agent(tb testing.TB, tokens *harness.Response) *harness.Agent {
	tb.Helper()
	caller := harness.Client{URL: c.Server.URL, Token: tokens.Want(http.StatusOK).Text("access_token")}
	status := caller.Get(tb, "/api/status").Want(http.StatusOK)
	return &harness.Agent{Client: caller, ID: status.Text("agent_id"), ConnectionID: status.Text("connection_id")}
}
