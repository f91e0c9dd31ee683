package connecting

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/internal/grant"
)

func TestClients(t *testing.T) {
	t.Parallel()
	harness.Start(t).Each(t, map[string]func(*testing.T, *harness.Server){
		"discovery":                      discovery,
		"registration":                   registration,
		"registration has a rate":        registrationHasARate,
		"a client with a secret":         clientWithSecret,
		"an allowed client is kept":      allowedClientIsKept,
		"a private document is not read": privateDocument,
	})
}

func discovery(t *testing.T, server *harness.Server) {
	anyone := harness.Client{URL: server.URL}.With("Origin", "https://client.example")
	challenge := harness.Client{URL: server.URL}.RPC(t, "initialize", J{}).Want(401).Header.Get("WWW-Authenticate")
	if !strings.Contains(challenge, `resource_metadata="`+server.URL+`/.well-known/oauth-protected-resource/mcp"`) {
		t.Errorf("the challenge is %s", challenge)
	}
	for _, suffix := range []string{"", "/mcp"} {
		anyone.Get(t, "/.well-known/oauth-protected-resource"+suffix).Want(200, "resource", server.URL+"/mcp", "authorization_servers.0", server.URL)
		anyone.Get(t, "/.well-known/oauth-authorization-server"+suffix).Want(200, "issuer", server.URL, "token_endpoint", server.URL+"/oauth/token",
			"code_challenge_methods_supported", "[S256]", "client_id_metadata_document_supported", "true", "authorization_response_iss_parameter_supported", "true")
	}
	localhost := strings.Replace(server.URL, "http://127.0.0.1", "localhost", 1)
	anyone.With("Host", localhost).Get(t, "/.well-known/oauth-protected-resource/mcp").Want(200, "resource", "http://"+localhost+"/mcp")
	anyone.With("Host", "other.example").Get(t, "/.well-known/oauth-protected-resource/mcp").Want(200, "resource", server.URL+"/mcp")
	for _, path := range []string{"/.well-known/openid-configuration", "/.well-known/oauth-protected-resource/x", "/mcp/.well-known/openid-configuration"} {
		anyone.Get(t, path).Want(404, "error", "not-found")
	}
	for _, path := range []string{"/.well-known/oauth-authorization-server", "/oauth/register", "/oauth/token"} {
		for _, response := range []*harness.Response{anyone.Do(t, http.MethodOptions, path, nil).Want(204), anyone.Post(t, path, nil)} {
			if response.Header.Get("Access-Control-Allow-Origin") != "*" || response.Header.Get("Access-Control-Allow-Credentials") != "" {
				t.Errorf("%s answered with %v", path, response.Header)
			}
		}
	}
}

func registration(t *testing.T, server *harness.Server) {
	anyone, callback := harness.Client{URL: server.URL}, []string{oauthtest.Callback}
	anyone.Post(t, "/oauth/register", J{
		"redirect_uris": callback, "client_name": "", "logo_uri": "", "scope": "", "jwks_uri": "", "jwks": nil, "contacts": nil,
		"grant_types": []string{"client_credentials", "authorization_code", "implicit"},
	}).Want(201, "client_name", "client.example", "grant_types", "[authorization_code refresh_token]", "token_endpoint_auth_method", "none").
		Lacks(`""`, "null", "client_secret")
	for _, uri := range []string{
		"javascript:alert(1)", "JavaScript:alert(1)", " javascript:alert(1)", "data:text/html,x", "file:///tmp/x",
		"http://client.example/cb", "http://localhost@client.example/", "https://client.example/#x", "/cb", "https:///cb", "",
	} {
		anyone.Post(t, "/oauth/register", J{"redirect_uris": []string{uri}}).Want(400, "error", "invalid_redirect_uri")
	}
	anyone.Post(t, "/oauth/register", J{}).Want(400, "error", "invalid_redirect_uri")
	anyone.Post(t, "/oauth/register", J{"redirect_uris": slices.Repeat(callback, 21)}).Want(400).Has("the limit is 20")
	for cause, body := range map[string]any{
		"limit of 16384":             J{"redirect_uris": callback, "software_id": strings.Repeat("x", 16<<10)},
		"invisible":                  J{"redirect_uris": callback, "client_name": "Claude\u202e"},
		"grant_types":                J{"redirect_uris": callback, "grant_types": []string{"password"}},
		"token_endpoint_auth_method": J{"redirect_uris": callback, "token_endpoint_auth_method": "private_key_jwt"},
		"/redirect_uris":             J{"redirect_uris": oauthtest.Callback},
		"not a JSON object":          harness.Raw("a=b"),
	} {
		anyone.Post(t, "/oauth/register", body).Want(400, "error", "invalid_client_metadata").Has(cause)
	}
}

func registrationHasARate(t *testing.T, server *harness.Server) {
	register := func(address string) *harness.Response {
		return harness.Client{URL: server.URL}.With("X-Forwarded-For", address).Post(t, "/oauth/register", J{"redirect_uris": []string{oauthtest.Callback}})
	}
	for range 60 {
		register("2001:db8::1").Want(201)
	}
	register("2001:db8::2").Want(429, "error", "too_many_requests")
	register("192.0.2.1").Want(201)
}

func clientWithSecret(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	registered := s.client.Server.Post(t, "/oauth/register", J{"redirect_uris": []string{oauthtest.Callback}, "token_endpoint_auth_method": "client_secret_post"})
	secret := registered.Want(201, "client_secret_expires_at", "0").Text("client_secret")
	s.client.ID = registered.Text("client_id")
	code := s.code(t, "read")
	s.client.Exchange(t, code).Want(401, "error", "invalid_client")
	s.client.Exchange(t, code, "client_secret", "wrong").Want(401, "error", "invalid_client")
	tokens := s.client.Exchange(t, code, "client_secret", secret).Want(200)
	s.client.Server = s.client.Server.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(s.client.ID+":"+secret)))
	s.client.Refresh(t, tokens, "client_id", "").Want(200)
}

func allowedClientIsKept(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	s.code(t, "read")
	unused := oauthtest.Register(t, server.URL, J{})
	server.Exec(t, `UPDATE oauth_clients SET stored_at = now() - interval '1 year' WHERE id IN ($1, $2)`, s.client.ID, unused.ID)
	server.Send(t, grant.QueueSweep)
	s.page(t).Want(200)
	s.session.Get(t, unused.AuthorizeURL()).Want(400, "not registered here")
}

func privateDocument(t *testing.T, server *harness.Server) {
	site := httptest.NewUnstartedServer(http.NotFoundHandler())
	site.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("the server dialled a loopback address") }
	site.StartTLS()
	defer site.Close()
	newScene(t, server, "on").page(t, "client_id", site.URL+"/client.json").Want(400, "--allow-private")
}

// publisher is a client's own site, with its documents and its key.
type publisher struct {
	*httptest.Server
	key ed25519.PrivateKey
}

func newPublisher(t *testing.T) *publisher {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	p := &publisher{key: private}
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		document := J{
			"client_id": p.URL + r.URL.Path, "client_name": "Published", "redirect_uris": []string{oauthtest.Callback},
			"token_endpoint_auth_method": "private_key_jwt", "jwks_uri": p.URL + "/keys",
		}
		switch r.URL.Path {
		case "/either":
			document["token_endpoint_auth_methods_supported"] = []string{"none", "private_key_jwt"}
		case "/keys":
			document = J{"keys": []jose.JSONWebKey{{Key: public}}}
		case "/other-id":
			document["client_id"] = p.URL + "/either"
		case "/secret":
			document["token_endpoint_auth_method"] = "client_secret_basic"
		case "/large":
			document["description"] = strings.Repeat("x", 16<<10)
		case "/moved":
			http.Redirect(w, r, "/either", http.StatusFound)
		case "/stalled":
			<-r.Context().Done()
		}
		_ = json.NewEncoder(w).Encode(document)
	}))
	t.Cleanup(p.Close)
	return p
}

func assertion(t *testing.T, key ed25519.PrivateKey, clientID, audience string, lasts time.Duration) string {
	t.Helper()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: clientID, Subject: clientID, Audience: jwt.Audience{audience}, ID: rand.Text(), Expiry: jwt.NewNumericDate(time.Now().Add(lasts)),
	}).Serialize()
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func TestAURLAsClientID(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("on macOS the server does not take its roots from SSL_CERT_FILE")
	}
	site, first := newPublisher(t), harness.Start(t)
	roots := oauthtest.Roots(t, site.Server)
	server := harness.Launch(t, harness.Command(t, append(first.Env(), "SSL_CERT_FILE="+roots), "serve", "--listen", "127.0.0.1:0", "--allow-private", "127.0.0.0/8"))
	server.DB = first.DB
	s := newScene(t, server, "on")
	for path, cause := range map[string]string{
		"/other-id": "as its client_id", "/secret": "cannot use a client secret", "/large": "larger than the limit", "/moved": "status 302", "/stalled": "within 5s",
	} {
		s.page(t, "client_id", site.URL+path).Want(400, cause)
	}

	s.client.ID = site.URL + "/either"
	s.page(t).Want(200, "Published by "+site.Listener.Addr().String())
	s.page(t, "redirect_uri", oauthtest.Callback+"2").Want(400, "did not register")
	tokens, good := s.tokens(t, "read"), assertion(t, site.key, s.client.ID, server.URL+"/oauth/token", time.Minute)
	s.client.Refresh(t, tokens, "client_id", "", "client_assertion", good).Want(200)
	_, otherKey, _ := ed25519.GenerateKey(nil)
	for _, bad := range []string{
		good, "not a JWT", assertion(t, otherKey, s.client.ID, server.URL, time.Minute), assertion(t, site.key, "other", server.URL, time.Minute),
		assertion(t, site.key, s.client.ID, "https://other.example", time.Minute),
		assertion(t, site.key, s.client.ID, server.URL, -time.Hour), assertion(t, site.key, s.client.ID, server.URL, 24*time.Hour),
	} {
		s.client.Refresh(t, tokens, "client_assertion", bad).Want(401, "error", "invalid_client")
	}

	s.client.ID = site.URL + "/key-only"
	code := s.code(t, "read")
	s.client.Exchange(t, code).Want(401, "error", "invalid_client")
	s.client.Exchange(t, code, "client_assertion", assertion(t, site.key, s.client.ID, server.URL, time.Minute)).Want(200)

	site.Close()
	server.Exec(t, `UPDATE oauth_clients SET stored_at = now() - interval '1 day'`)
	s.client.ID = site.URL + "/either"
	s.client.Refresh(t, tokens).Want(200)
}
