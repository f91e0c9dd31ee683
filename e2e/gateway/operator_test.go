package gateway

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

func TestOnlyTheOperatorOffersCommandsAndPrivateAddresses(t *testing.T) {
	t.Parallel()
	plain := harness.Start(t)
	org, other := plain.NewOrg(t, "on"), plain.NewOrg(t, "on")
	mail := upstreamtest.Start(t, upstreamtest.Options{Wrap: func(http.Handler) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a loopback address was called") })
	}})
	org.Owner.Post(t, "/api/upstreams", J{"name": "mail", "url": mail.URL}).Want(422, "field", "url").Has("--allow-private")
	org.Owner.Post(t, "/api/upstreams", J{"name": "mail", "command": "mail"}).Want(422, "field", "command")

	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	config, err := json.MarshalIndent(J{"mcpServers": J{
		"mail":    J{"command": self, "env": J{asStdioServer: "1"}, "orgs": []string{strings.ToUpper(org.ID)}},
		"missing": J{"command": filepath.Join(t.TempDir(), "none"), "orgs": []string{"*"}},
	}}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	server := plain.Another(t, "--upstreams", harness.TempFile(t, "upstreams.json", "\ufeff"+strings.ReplaceAll(string(config), "\n", "\r\n")))
	plain.Stop()
	org.Owner.Client, other.Owner.Client = org.Owner.On(server), other.Owner.On(server)
	other.Owner.Post(t, "/api/upstreams", J{"name": "mail", "command": "mail"}).Want(422, "field", "command")
	other.Owner.Post(t, "/api/upstreams", J{"name": "gone", "command": "missing"}).Want(201, "health", "failing").Has("could not be started")

	agent := org.Owner.Key(t, "Mailer", "write")
	upstream := upstreamtest.Front(t, org.Owner, J{"name": "mail", "command": "mail"}, agent)
	process := func() int {
		pid, _ := strconv.Atoi(agent.Tool(t, "mail_env", J{}).Want(200, "names", asStdioServer+" HOME PATH").Text("pid"))
		return pid
	}
	ended := func(pid int) func() bool { return func() bool { return syscall.Kill(pid, 0) != nil } }
	first := process()
	agent.Tool(t, "mail_note", J{"do": "huge"}).Want(400, "state", "unknown")
	harness.Eventually(t, "the process that sent too much has ended", ended(first))
	second := process()
	org.Owner.Do(t, http.MethodDelete, "/api/upstreams/"+upstream, nil).Want(200)
	harness.Eventually(t, "the removed upstream's process has ended", ended(second))

	for text, says := range map[string]string{
		`{"mcpServers":{"a":{"command":"x"}}}`:                 "needs orgs",
		`{"mcpServers":{"a":{"command":"x","orgs":["Acme"]}}}`: "not an org's id",
		`{"mcpServers":{"a":{"comand":"x"}}}`:                  "mcpServers.a.comand",
	} {
		out := harness.Run(t, server.Env(), "serve", "--listen", "127.0.0.1:0", "--upstreams", harness.TempFile(t, "upstreams.json", text))
		if out.Exit == 0 || !strings.Contains(out.Stderr, says) {
			t.Errorf("%s: exit %d, %s", text, out.Exit, out.Stderr)
		}
	}
}
