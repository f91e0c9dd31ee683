// Package gateway tests Countersign in front of real MCP servers.
package gateway

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

type J = harness.J

const asStdioServer = "GATEWAY_TEST_STDIO"

// TestMain is also the stdio upstream, which has one more tool: env.
func TestMain(m *testing.M) {
	if os.Getenv(asStdioServer) == "" {
		harness.Main(m)
		return
	}
	server := upstreamtest.New().MCP
	sdk.AddTool(server, &sdk.Tool{Name: "env", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, J, error) {
			var names []string
			for _, pair := range os.Environ() {
				name, _, _ := strings.Cut(pair, "=")
				names = append(names, name)
			}
			slices.Sort(names)
			return nil, J{"names": strings.Join(names, " "), "pid": os.Getpid()}, nil
		})
	_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends when Countersign closes its input
}

// fronted is an org with Agent writes on, and one agent that was given the upstream mail.
type fronted struct {
	*harness.Org
	agent    *harness.Agent
	mail     *upstreamtest.Server
	upstream string
}

const apiKey = "key-3f9a1c77e0"

func front(t *testing.T, server *harness.Server, options upstreamtest.Options) *fronted {
	t.Helper()
	f := &fronted{Org: server.NewOrg(t, "on"), mail: upstreamtest.Start(t, options)}
	f.Set(t, J{"session_budget": nil})
	f.agent = f.Owner.Key(t, "Mailer", "write")
	f.upstream = upstreamtest.Front(t, f.Owner, J{"name": "mail", "url": f.mail.URL, "headers": J{"x-api-key": apiKey}}, f.agent)
	return f
}

func (f *fronted) path() string { return "/api/upstreams/" + f.upstream }

// propose makes a call that must wait.
func (f *fronted) propose(t *testing.T, tool string, args J) string {
	t.Helper()
	return f.agent.Tool(t, tool, args).Want(200, "status", "proposed").Text("proposal_id")
}

func (f *fronted) collect(t *testing.T, proposal string) *harness.Response {
	t.Helper()
	return f.agent.Tool(t, "proposal", J{"proposal_id": proposal, "wait": 55})
}

func (f *fronted) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if got := f.mail.Calls(); !slices.Equal(got, want) {
		t.Fatalf("the upstream got %q, want %q", got, want)
	}
}

func (f *fronted) awaitCalls(t *testing.T, n int) {
	t.Helper()
	harness.Eventually(t, "the upstream has the call", func() bool { return len(f.mail.Calls()) >= n })
}

// tryTool calls a tool from any goroutine.
func tryTool(ctx context.Context, c harness.Client, name string, args J) (*harness.Response, error) {
	return c.With("Accept", "application/json, text/event-stream").With("MCP-Protocol-Version", "2025-11-25").
		Try(ctx, "POST", "/mcp", J{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": J{"name": name, "arguments": args}})
}

// forwarded lists the upstreams' tools that an agent sees.
func forwarded(t *testing.T, agent *harness.Agent) string {
	t.Helper()
	names := agent.RPC(t, "tools/list", J{}).Want(200).Each("result.tools", "name")
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "_") }), " ")
}

// wantSecret fails if any table, or the log, holds one of the secrets as text or as bytes.
func wantSecret(t *testing.T, server *harness.Server, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		tables := server.Count(t, `SELECT count(*) FROM pg_tables, query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '') dump
			WHERE schemaname = 'public' AND (strpos(dump::text, $1) > 0 OR strpos(dump::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0)`, secret)
		if tables > 0 || strings.Contains(server.Log(), secret) {
			t.Errorf("%q is in %d tables or in the log", secret, tables)
		}
	}
}
