package oauthtest

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

// BehindProxy starts a server that is reached through a TLS reverse proxy on the loopback, and returns its base URL,
// which has the given host name and the proxy's port.
func BehindProxy(tb testing.TB, host string) (server *harness.Server, proxy *httptest.Server, baseURL string) {
	tb.Helper()
	proxy = httptest.NewUnstartedServer(nil)
	baseURL = "https://" + strings.Replace(proxy.Listener.Addr().String(), "127.0.0.1", host, 1)
	server = harness.Start(tb, "--base-url", baseURL)
	proxy.Config.Handler = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")})
	proxy.StartTLS()
	tb.Cleanup(proxy.Close)
	return server, proxy, baseURL
}

// Roots writes a TLS test server's certificate to a file, for a program that must trust it.
func Roots(tb testing.TB, site *httptest.Server) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "roots.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
