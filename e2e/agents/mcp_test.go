package agents

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/harness"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestTheMCPDoor(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	s := newStage(t, server)

	t.Run("the newest revision", func(t *testing.T) {
		transport := &sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(s.agent.Token)}}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		if hello := session.InitializeResult(); hello.ProtocolVersion != "2026-07-28" || !strings.Contains(hello.Instructions, "Agent writes is on in Acme") {
			t.Errorf("the handshake: %+v", hello)
		}
		if tools, err := session.ListTools(t.Context(), nil); err != nil || tools.CacheScope != "private" {
			t.Errorf("the tool list: %+v, %v", tools, err)
		}
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "change", Arguments: s.on("delete", nil)})
		if err != nil || result.IsError {
			t.Fatalf("proposed is not an error: %+v, %v", result, err)
		}
		if text, _ := result.Content[0].(*sdk.TextContent); text == nil || !strings.Contains(text.Text, `"status":"proposed"`) {
			t.Errorf("the text: %+v", result.Content[0])
		}
	})
	t.Run("earlier revisions", func(t *testing.T) {
		for _, revision := range []string{"2025-03-26", "2025-06-18", "2025-11-25"} {
			s.agent.With("Accept", "application/json, text/event-stream").Post(t, "/mcp", J{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": J{
				"protocolVersion": revision, "capabilities": J{}, "clientInfo": J{"name": "test", "version": "1"},
			}}).Want(200, "result.protocolVersion", revision).Has("Agent writes is on")
		}
	})
	t.Run("tools that every client accepts", func(t *testing.T) {
		list := s.agent.RPC(t, "tools/list", J{}).Want(200).Lacks("oneOf", "anyOf", `"type":[`)
		if names := list.Each("result.tools", "name"); !slices.Equal(names, strings.Fields("status search read create edit change post cancel ask proposal")) {
			t.Errorf("tools: %v", names)
		}
		if types := slices.Compact(list.Each("result.tools", "inputSchema.type")); !slices.Equal(types, []string{"object"}) {
			t.Errorf("root types: %v", types)
		}
		if loose := regexp.MustCompile(`"\w+":true`).FindAllString(string(list.Body), -1); slices.ContainsFunc(loose, func(m string) bool { return !strings.Contains(m, "Hint") }) {
			t.Errorf("a schema is the literal true: %v", loose)
		}
	})
}

func TestWhoMayUseTheMCPDoor(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	s := newStage(t, server)

	t.Run("credentials", func(t *testing.T) {
		revoked := s.person.Key(t, "Gone", "read")
		s.person.Do(t, http.MethodDelete, "/api/tokens/"+revoked.ConnectionID, nil).Want(200)
		for _, client := range []harness.Client{{URL: server.URL}, revoked.Client} {
			for _, method := range []string{"tools/list", "tools/call", "ping"} {
				challenge := client.RPC(t, method, J{"name": "status"}).Want(401, "code", "unauthorized").Header.Get("WWW-Authenticate")
				if want := server.URL + "/.well-known/oauth-protected-resource/mcp"; !strings.Contains(challenge, want) {
					t.Errorf("the challenge %q lacks %s", challenge, want)
				}
			}
		}
		s.person.RPC(t, "tools/list", J{}).Want(403).Has("personal token")
		s.person.Key(t, "Reader", "read").Tool(t, "create", J{"path": "x"}).Want(400, "because", "read-only")
	})
	t.Run("a bad token is told first", func(t *testing.T) {
		revoked := s.person.Key(t, "Gone", "read")
		s.person.Do(t, http.MethodDelete, "/api/tokens/"+revoked.ConnectionID, nil).Want(200)
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`
		for body, status := range map[harness.Raw]int{
			`{"jsonrpc":`: 400, `[{}`: 400, ``: 400, `{"jsonrpc":"2.0","id":1,"method":"unknown"}`: 400, `{"jsonrpc":"2.0","method":"notifications/initialized"}`: 202,
			call + `{"name":"unknown"}}`: 200, call + `{"name":"no_such"}}`: 200, call + `{"name":"read","arguments":{"path":1}}}`: 200,
			call + `{"name":"proposal"}}`: 200, call + `{"name":"create","arguments":{"op":"delete"}}}`: 200,
		} {
			s.agent.With("Accept", "*/*").Post(t, "/mcp", body).Want(status)
			revoked.With("Accept", "*/*").Post(t, "/mcp", body).Want(401, "code", "unauthorized")
		}
		s.agent.Get(t, "/mcp").Want(405)
		revoked.Get(t, "/mcp").Want(401)
		revoked.With("X-Agent-Session", strings.Repeat("x", 200)).RPC(t, "ping", J{}).Want(401)
	})
	t.Run("a batch is bounded", func(t *testing.T) {
		var batch []J
		for id := range 21 {
			batch = append(batch, J{"jsonrpc": "2.0", "id": id, "method": "ping"})
		}
		s.agent.With("Accept", "*/*").Post(t, "/mcp", batch[:20]).Want(200, "#", "20")
		s.agent.With("Accept", "*/*").Post(t, "/mcp", batch).Want(413).Has("at most 20 messages")
	})
	t.Run("host and origin", func(t *testing.T) {
		proxied := s.agent.On(server.Another(t, "--base-url", "https://Countersign.example.com:443/"))
		proxied.With("Host", "countersign.example.com").With("Origin", "https://countersign.example.com").RPC(t, "ping", J{}).Want(200)
		proxied.With("Origin", "http://localhost:3000").RPC(t, "ping", J{}).Want(403)
		s.agent.With("Host", "evil.example.com").RPC(t, "ping", J{}).Want(403)
		s.agent.With("Origin", "https://evil.example.com").RPC(t, "ping", J{}).Want(403)
	})
	t.Run("an oversized request", func(t *testing.T) {
		s.agent.RPC(t, "tools/call", J{"name": "create", "arguments": J{"body": strings.Repeat("x", 4<<20)}}).Want(413)
	})
}
