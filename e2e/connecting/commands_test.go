package connecting

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/e2e/stdio"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	harness.Start(t).Each(t, map[string]func(*testing.T, *harness.Server){
		"connect, then relay":                 connectThenRelay,
		"connect prints when asked":           connectPrints,
		"a failed connect leaves nothing":     failedConnect,
		"every command reads the URL alike":   serverURLs,
		"mcp with a key":                      relayWithAKey,
		"mcp outlives a server that restarts": relayOutlivesTheServer,
	})
}

// computer is a home directory of a test's own.
type computer struct {
	home string
	env  []string
}

func newComputer(t *testing.T, server *harness.Server) computer {
	t.Helper()
	home := filepath.Join(t.TempDir(), `a "home" é`)
	return computer{home, []string{"HOME=" + home, "XDG_CONFIG_HOME=", "CODEX_HOME=", "CLAUDE_CONFIG_DIR=", "COUNTERSIGN_URL=" + server.URL + "/mcp/"}}
}

func (c computer) start(t *testing.T, args ...string) *stdio.Program {
	t.Helper()
	return stdio.Start(t, harness.Command(t, c.env, args...))
}

// files gives the content of every file in the home, each of which must be private.
func (c computer) files(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	_ = filepath.Walk(c.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			data, _ := os.ReadFile(path)
			if files[path] = string(data); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
		return err
	})
	return files
}

const devicePage = `http\S+user_code=\S{9}`

func wantEnd(t *testing.T, program *stdio.Program, exit int, logged ...string) (output string) {
	t.Helper()
	output, got := program.Finish()
	for _, text := range logged {
		if got != exit || !strings.Contains(program.Log(), text) {
			t.Fatalf("exit %d, want %d with %q", got, exit, text)
		}
	}
	return output
}

func connectThenRelay(t *testing.T, server *harness.Server) {
	s, c := newScene(t, server, "on"), newComputer(t, server)
	connect := c.start(t, "connect", "Claude-Code")
	connect.Type("9\r\n 2.\r")
	s.session.Get(t, connect.Await(devicePage, 1)).Count("[value=creates_only][checked]", 1).Submit("Allow", pages.Fields{"scope": "write"})
	wantEnd(t, connect, 0, "How should changes by Claude Code land?", "Creates apply directly")

	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	files := c.files(t)
	text := files[filepath.Join(c.home, ".claude.json")]
	if err := json.Unmarshal([]byte(text), &config); err != nil || len(files) != 2 || strings.Contains(text, "cso_") {
		t.Fatalf("the home holds %v: %v", files, err)
	}
	entry := config.Servers["countersign"]
	if entry.Command != harness.Binary(t) || !strings.Contains(files[entry.Args[2]], "csr_") {
		t.Fatalf("the entry is %+v", entry)
	}

	relay, second := c.start(t, entry.Args...), c.start(t, append(entry.Args, "--autopilot")...)
	relay.Await("Connected as Claude Code.\nAgent writes is on in Acme", 1)
	second.Await("The posting mode is review.*counts only once", 1)
	relay.Initialize()
	relay.Answer("result.protocolVersion", "2025-11-25")
	relay.Type(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	relay.Create("notes/a", "write-mode")
	server.Exec(t, `UPDATE tokens SET expires_at = now() WHERE org_id = $1 AND connection_id IS NOT NULL`, s.ID)
	relay.Create("notes/b", "write-mode")
	second.Create("notes/c", "write-mode")
	s.wantRows(t, "oauth_refresh_tokens", 2)
	s.Owner.Read(t, "notes/c").Want(200, "body", "Café")

	connection := "/api/tokens/" + s.Owner.Get(t, "/api/tokens").Text("connections.0.id")
	s.Owner.Patch(t, connection, J{"session_autopilot": true}).Want(200)
	second.Send("tools/call", J{"name": "post", "arguments": J{"path": "notes/posted", "body": "x"}})
	second.Answer("result.structuredContent.because", "creates-only")
	c.env = append(c.env, "COUNTERSIGN_AGENT_POSTING= Autopilot")
	wantEnd(t, c.start(t, entry.Args...), 0, "The posting mode is autopilot.")
	wantEnd(t, c.start(t, append(entry.Args, "--review")...), 0, "The posting mode is review.")

	s.Owner.Do(t, "DELETE", connection, nil).Want(200)
	relay.Send("tools/list", J{})
	relay.Answer("error.message", "this connection was revoked; run countersign connect to make another")
	wantEnd(t, c.start(t, entry.Args...), 1, "was revoked")
}

func connectPrints(t *testing.T, server *harness.Server) {
	s, c := newScene(t, server, "off"), newComputer(t, server)
	connect := c.start(t, "connect", "codex", "--print", "--scope", "write", "--name", "work")
	s.session.Get(t, connect.Await(devicePage, 1)).Submit("Allow", nil)
	if output := wantEnd(t, connect, 0, "Agent writes is off in Acme"); !strings.HasPrefix(output, "[mcp_servers.work]\ncommand = ") || len(c.files(t)) != 1 {
		t.Errorf("it printed %q and left %v", output, c.files(t))
	}
}

func failedConnect(t *testing.T, server *harness.Server) {
	s, c := newScene(t, server, "on"), newComputer(t, server)
	connect := c.start(t, "connect", "cursor", "--scope", "read")
	s.session.Get(t, connect.Await(devicePage, 1)).Submit("Deny", nil)
	wantEnd(t, connect, 1, "denied in the browser")
	broken := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(broken, []byte("{\n\"servers\": {,\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantEnd(t, c.start(t, "connect", "vscode", "--config", broken), 1, "was left as it is", "line 2")
	wantEnd(t, c.start(t, "connect", "other"), 1, "claude-code, codex, cursor, vscode")
	if files := c.files(t); len(files) > 0 {
		t.Errorf("it left %v", files)
	}
}

func serverURLs(t *testing.T, server *harness.Server) {
	c := computer{env: append(server.NewOrg(t, "on").Owner.Key(t, "Script", "read").Env(), "HOME="+t.TempDir())}
	moved := httptest.NewServer(http.RedirectHandler(server.URL, http.StatusPermanentRedirect))
	defer moved.Close()
	wantEnd(t, c.start(t, "mcp", "--url", " "+server.URL+"/mcp/"), 0, "Connected as Script")
	for _, command := range [][]string{{"key", "list"}, {"mcp"}, {"connect", "codex", "--print", "--scope", "read"}} {
		wantEnd(t, c.start(t, append(command, "--url", "localhost:8080")...), 1, "--url must be")
		wantEnd(t, c.start(t, append(command, "--url", moved.URL)...), 1, `redirects to "`+server.URL)
	}
}

func relayWithAKey(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "on")
	key, autopilot := computer{env: org.Owner.Key(t, "Script", "write").Env()}, org.Owner.Key(t, "Script", "write", J{"posting_mode": "autopilot"})
	wantEnd(t, key.start(t, "mcp", "--autopilot"), 1, "a key cannot choose autopilot")
	wantEnd(t, computer{env: autopilot.Env()}.start(t, "mcp", "--review"), 1, "a key cannot choose review")
	wantEnd(t, computer{env: org.Owner.Env()}.start(t, "mcp"), 1, "never given to an agent")
	wantEnd(t, computer{env: append(autopilot.Env(), "COUNTERSIGN_AGENT_POSTING=reveiw")}.start(t, "mcp"), 1, "must be one of")
	wantEnd(t, computer{}.start(t, "mcp"), 1, "run countersign connect")

	relay := key.start(t, "mcp", "--review")
	relay.Type("\r\nnot JSON\r")
	if line := relay.Line(); !strings.Contains(line, "-32700") {
		t.Errorf("the answer is %s", line)
	}
	relay.Type(`{"jsonrpc":"2.0","id":"odd","method":"tools/call","params":{"name":1}}`)
	if line := relay.Line(); !strings.Contains(line, `"id":"odd"`) || !strings.Contains(line, `"error"`) {
		t.Errorf("the answer is %s", line)
	}
	relay.Send("tools/call", J{"name": "create", "arguments": J{"path": "notes/large", "body": strings.Repeat("x", 5<<20)}})
	relay.Answer("error.code", "-32603")
	relay.Send("tools/call", J{"name": "create", "arguments": J{"path": "notes/a", "body": strings.Repeat("x", 1<<20)}, "_meta": J{
		"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": J{},
		"io.modelcontextprotocol/clientInfo": J{"name": "tests", "version": "1"},
	}})
	relay.Answer("result.structuredContent.status", "applied")
	relay.Send("tools/call", J{"name": "ask", "arguments": J{"body": "May I?"}})
	relay.Send("tools/call", J{"name": "proposal", "arguments": J{"wait": 55, "proposal_id": relay.Answer().Text("result.structuredContent.proposal_id")}})
	relay.Type(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":4}}`)
	relay.Send("tools/list", J{})
	if output := wantEnd(t, relay, 0, "The posting mode is review."); strings.Count(output, "\n") != 1 || !strings.Contains(output, `"id":5`) {
		t.Errorf("after the input ended it wrote %.300s", output)
	}
}

func relayOutlivesTheServer(t *testing.T, first *harness.Server) {
	server := first.Another(t)
	relay := computer{env: server.NewOrg(t, "on").Owner.Key(t, "Script", "write").Env()}.start(t, "mcp")
	relay.Create("notes/a", "write-mode")
	server.Stop()
	relay.Send("tools/list", J{})
	relay.Answer("error.code", "-32603")
	first.Another(t, "--listen", strings.TrimPrefix(server.URL, "http://"))
	relay.Create("notes/b", "write-mode")
}
