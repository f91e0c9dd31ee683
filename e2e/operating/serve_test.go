// Package operating tests the server as its operator meets it.
package operating

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// privateDir is a data directory that the database's user can reach when the tests run as root.
func privateDir(t *testing.T) []string {
	t.Helper()
	dir, err := os.MkdirTemp("", "countersign-") //nolint:usetesting // t.TempDir is closed to other users
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return []string{"COUNTERSIGN_DATA_DIR=" + dir, "COUNTERSIGN_LISTEN=127.0.0.1:0", "COUNTERSIGN_PASSWORD=" + harness.Password}
}

// bootstrap returns an org's id and its owner's token.
func bootstrap(t *testing.T, env []string, args ...string) (org, token string) {
	t.Helper()
	out := harness.Run(t, env, append([]string{"admin", "bootstrap", "--email", " Owner@Example.com ", "--org", "Acme"}, args...)...)
	var printed map[string]string
	if err := json.Unmarshal([]byte(out.Stdout), &printed); err != nil || out.Exit != 0 {
		t.Fatalf("bootstrap: %+v", out)
	}
	return printed["org_id"], printed["token"]
}

func TestTheFirstRunOnAPrivateDatabase(t *testing.T) {
	t.Parallel()
	env := privateDir(t)
	server := harness.Launch(t, harness.Command(t, env, "serve"))
	link := regexp.MustCompile(`http\S+/setup\S+`).FindString(server.Log())
	visitor := pages.New(server.URL)
	setup := visitor.Get(t, link).Want(200)
	setup.Press(setup.Find("main button"), pages.Fields{"email": "owner@example.com", "password": harness.Password}).Want(200, "Agent writes", "Verification")
	if again := pages.New(server.URL).Get(t, link); again.Status == 200 && again.URL.Path == "/setup" {
		t.Error("the setup link worked twice")
	}

	org, token := bootstrap(t, env, "--agent-writes", "on")
	owner := harness.Client{URL: server.URL, Token: token}
	owner.Get(t, "/api/orgs/"+org+"/agent-writes").Want(200, "mode", "on", "can_change", "true")
	owner.Key(t, "Writer", "write").Create(t, "notes/kept", "Through a crash.").Want(200)
	if out := harness.Run(t, append(env, "COUNTERSIGN_PASSWORD=not the password"), "admin", "bootstrap", "--email", "owner@example.com", "--org", "B"); out.Exit == 0 {
		t.Errorf("bootstrap with another password: %+v", out)
	}

	server.Kill()
	server = harness.Launch(t, harness.Command(t, env, "serve"))
	owner.On(server).Read(t, "notes/kept").Want(200, "body", "Through a crash.")
	if exit := server.Stop(); exit != 0 || strings.Contains(server.Log(), "/setup") {
		t.Errorf("exit %d after:\n%s", exit, server.Log())
	}
	if other, _ := bootstrap(t, env); other == org {
		t.Error("bootstrap with no server running made no new org")
	}
}

func TestTheDemoOpensOnAQueue(t *testing.T) {
	t.Parallel()
	server := harness.Launch(t, harness.Command(t, nil, "demo", "--listen", "127.0.0.1:0"))
	password := regexp.MustCompile(`password +(\S+)`).FindStringSubmatch(server.Log())[1]
	pages.New(server.URL).Get(t, "/").Submit("Sign in", pages.Fields{"email": "owner@example.com", "password": password}).
		Want(200, "Bookkeeper", "invoices/2027-014", "policies/returns", "wholesale/price-list-2025")
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	for want, args := range map[string][]string{
		"--base-url":        {"--listen", "127.0.0.1:0", "--base-url", "https://example.com/sub"},
		"a host and a port": {"--listen", ""},
		"such as 10.0.0.5":  {"--trusted-proxy", "proxy.example.com"},
		"--write-policy":    {"--write-policy", "anything"},
		"--listen":          {"--listen", strings.TrimPrefix(server.URL, "http://")},
	} {
		if out := harness.Run(t, server.Env(), append([]string{"serve"}, args...)...); out.Exit == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%v: %+v", args, out)
		}
	}
}

func TestSettingsWorkAsAFileOfVariablesLeavesThem(t *testing.T) {
	t.Parallel()
	first := harness.Start(t)
	owner := first.NewOrg(t, "off").Owner
	server := harness.Launch(t, harness.Command(t, []string{
		"DATABASE_URL=another-app", "COUNTERSIGN_DATABASE_URL=" + first.DatabaseURL + "\r", "COUNTERSIGN_DATA_DIR=" + first.DataDir + " ",
		"COUNTERSIGN_LISTEN= 127.0.0.1:0\r", "COUNTERSIGN_ACCESS_LOG=true\r", "COUNTERSIGN_TRUSTED_PROXY=10.0.0.5, 192.168.0.0/16",
		"COUNTERSIGN_LOG_LEVEL=", "COUNTERSIGN_SMTP_PORT=", "COUNTERSIGN_SECRET_KEY= ",
	}, "serve"))
	owner.On(server).With("X-Forwarded-For", "192.0.2.1, 10.0.0.6, 10.0.0.5, 192.168.1.1").Get(t, "/api/status").Want(200)
	server.Stop()
	if log := server.Log(); !strings.Contains(log, `"address":"10.0.0.6"`) || strings.Contains(log, "another secret key") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestResetPasswordStartsNoNewDatabase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out := harness.Run(t, privateDir(t), "admin", "reset-password", "--email", "owner@example.com", "--data-dir", dir)
	if left, _ := os.ReadDir(dir); len(left) > 0 || !strings.Contains(out.Stderr, "there is no database in "+dir) {
		t.Errorf("%+v, leaving %v", out, left)
	}
}

func TestUnderNohupTheServerOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	first := harness.Start(t)
	command := exec.CommandContext(context.Background(), "nohup", harness.Binary(t), "serve", "--listen", "127.0.0.1:0")
	command.Env = harness.Command(t, first.Env()).Env
	server := harness.Launch(t, command)
	check(t, syscall.Kill(server.Pid(), syscall.SIGHUP))
	first.NewOrg(t, "on").Owner.On(server).Key(t, "Writer", "write").Create(t, "after", "Text.").Want(200)
}
