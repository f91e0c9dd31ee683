//go:build interop

package interop

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/stdio"
)

const consentLink = `http\S+/oauth/authorize\?\S+\n`

// outsideClient runs Node with a home of its own, where a program that opens a browser opens nothing.
func outsideClient(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "open"), []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("node_modules/node24/bin/node", args...)
	command.Env = append([]string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH"), "BROWSER=true", "NO_COLOR=1"}, env...)
	return command
}

func TestFromTheBareURLToRevocation(t *testing.T) {
	direct := harness.Start(t)
	proxied, proxy, base := oauthtest.BehindProxy(t, "127.0.0.1")
	key := sha256.Sum256(proxy.Certificate().RawSubjectPublicKeyInfo)
	trustProxy := chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:]))
	for name, args := range map[string][]string{
		"SDK 1":      {"sdk_client.mjs", "@modelcontextprotocol/sdk"},
		"SDK 2":      {"sdk_client.mjs", "@modelcontextprotocol/client"},
		"mcp-remote": {"node_modules/.bin/mcp-remote"},
	} {
		t.Run(name, func(t *testing.T) {
			typed := strings.Replace(direct.URL, "127.0.0.1", "localhost", 1) + "/mcp" // as people type it
			journey(t, direct, direct.URL, stdio.Start(t, outsideClient(t, nil, append(args, typed)...)), browser.Open(t))
		})
		t.Run(name+" behind TLS", func(t *testing.T) {
			client := outsideClient(t, []string{"NODE_EXTRA_CA_CERTS=" + oauthtest.Roots(t, proxy)}, append(args, base+"/mcp")...)
			journey(t, proxied, base, stdio.Start(t, client), browser.Open(t, trustProxy))
		})
	}
}

func journey(t *testing.T, server *harness.Server, base string, client *stdio.Program, b *browser.Browser) {
	org := server.NewOrg(t, "off")
	client.Initialize()
	b.Go(strings.TrimSpace(client.Await(consentLink, 1)))
	b.EnterPassword(org.Owner.Email, harness.Password)
	b.Want("Agent writes is off for Acme")
	b.Press("Allow")
	if name := client.Answer("error", "").Text("result.serverInfo.name"); !strings.HasPrefix(name, "countersign") {
		t.Fatalf("the server is %q", name)
	}
	client.Type(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	client.Send("tools/list", harness.J{})
	client.Answer("result.tools.#", "10")
	client.Create("notes/waits", "agent-writes-off")

	b.Go(base + "/o/" + org.ID + "/settings")
	b.Press("Turn on")
	b.Click("input[type=checkbox]")
	b.Press("Turn on")
	client.Create("notes/direct", "write-mode")

	server.Exec(t, `UPDATE tokens SET expires_at = now() WHERE org_id = $1 AND connection_id IS NOT NULL`, org.ID)
	client.Create("notes/refreshed", "write-mode")
	org.Owner.Read(t, "notes/refreshed").Want(http.StatusOK, "body", "Café")
	if server.Count(t, `SELECT count(*) FROM oauth_refresh_tokens WHERE org_id = $1 AND retired_at IS NOT NULL`, org.ID) == 0 {
		t.Error("the client did not refresh")
	}

	connection := org.Owner.Get(t, "/api/tokens").Want(http.StatusOK, "connections.#", "1").Text("connections.0.id")
	b.Go(base + "/o/" + org.ID + "/connect/" + connection + "/revoke")
	b.Press("Revoke")
	client.Send("tools/call", harness.J{"name": "create", "arguments": harness.J{"path": "notes/revoked", "body": "x"}})
	client.Await(consentLink, 2)
	org.Owner.Read(t, "notes/revoked").Want(http.StatusNotFound)
}
