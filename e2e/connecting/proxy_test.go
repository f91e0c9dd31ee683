package connecting

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
)

func TestBehindATLSProxyWithAPublicName(t *testing.T) {
	t.Parallel()
	server, proxy, base := oauthtest.BehindProxy(t, "countersign.example")
	roots := x509.NewCertPool()
	roots.AddCert(proxy.Certificate())
	session := pages.New(base)
	session.HTTP.Transport = &http.Transport{DialTLSContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(ctx, network, proxy.Listener.Addr().String())
	}}
	session.Header.Set("Origin", base)
	session.Get(t, "/.well-known/oauth-protected-resource/mcp").Want(200, `"resource":"`+base+`/mcp"`)
	session.Get(t, "/.well-known/oauth-authorization-server").Want(200, `"issuer":"`+base+`"`).Lacks(server.URL)

	org, client := server.NewOrg(t, "on"), oauthtest.Register(t, server.URL, J{})
	answer := oauthtest.Answer(t, session.Get(t, client.AuthorizeURL("resource", base+"/mcp")).
		Submit("Sign in", pages.Fields{"email": org.Owner.Email, "password": harness.Password}).Submit("Allow", pages.Fields{"scope": "write"}))
	if answer.Get("iss") != base {
		t.Errorf("the answer is %v", answer)
	}
	client.Exchange(t, answer.Get("code"), "resource", server.URL+"/mcp").Want(400, "error", "invalid_target")
	agent := client.Agent(t, client.Exchange(t, answer.Get("code"), "resource", base+"/mcp")).With("Host", strings.TrimPrefix(base, "https://"))
	agent.Tool(t, "create", J{"path": "notes/a", "body": "x"}).Want(200, "status", "applied")
	agent.Get(t, "/api/briefing").Want(200).Has("The server is " + base + ".")
}
