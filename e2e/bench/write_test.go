package bench

import (
	"fmt"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

const (
	writers = 16
	applied = `"status":"applied"`
)

var kilobyte = strings.Repeat(`A line of Markdown, as an agent writes it, **in bold** too.\n`, 17)

func createArguments(n int64) string {
	return fmt.Sprintf(`{"op":"create","path":"notes/%d/%d","body":"%s"}`, n%97, n, kilobyte)
}

// writersOf connects sixteen agents whose budgets are counted but never run out.
func writersOf(b *testing.B, org *harness.Org) (clients []harness.Client) {
	b.Helper()
	org.Set(b, harness.J{"session_budget": 1_000_000_000})
	for i := range writers {
		agent := org.Owner.Key(b, fmt.Sprint("Writer ", i), "write")
		clients = append(clients, agent.With("Accept", "application/json, text/event-stream").With("MCP-Protocol-Version", "2025-11-25"))
	}
	return clients
}

// BenchmarkCreate compares durable 1 KB creates over REST with a bare handler's, and those over MCP or with an Idempotency-Key with REST's.
func BenchmarkCreate(b *testing.B) {
	server := harness.Start(b)
	bareServer := startBare(b, server)
	agents := writersOf(b, server.NewOrg(b, "on"))

	rest := &load{clients: agents, path: "/api/changes", body: createArguments, expect: applied}
	bare := &load{path: "/api/changes", body: createArguments, expect: applied}
	for _, agent := range agents {
		bare.clients = append(bare.clients, agent.On(bareServer))
	}
	mcp := &load{clients: agents, path: "/mcp", expect: applied, body: func(n int64) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"create","arguments":` + createArguments(n) + `}}`
	}}
	keyed := &load{clients: agents, path: "/api/changes", body: createArguments, expect: applied, keyed: true}
	alternate(b, 20, 60, bare, rest, mcp, keyed)

	if counted := server.Count(b, `SELECT sum(used) FROM budgets`); counted < rest.calls+mcp.calls+keyed.calls {
		b.Fatalf("budgets counted %d of %d writes", counted, rest.calls+mcp.calls+keyed.calls)
	}
	b.Logf("per second: bare %.0f, REST %.0f, MCP %.0f, keyed %.0f", bare.perSecond(), rest.perSecond(), mcp.perSecond(), keyed.perSecond())
	atLeast(b, "REST/bare", rest.perSecond()/bare.perSecond(), 0.6)
	atLeast(b, "keyed/REST", keyed.perSecond()/rest.perSecond(), 0.5)
	atLeast(b, "MCP/REST", mcp.perSecond()/rest.perSecond(), 0.5)
}

// BenchmarkCreateInManyOrgs has each writer in an org of its own, where no two changes share a commit.
func BenchmarkCreateInManyOrgs(b *testing.B) {
	server := harness.Start(b)
	bareServer := startBare(b, server)
	rest := &load{path: "/api/changes", body: createArguments, expect: applied}
	bare := &load{path: "/api/changes", body: createArguments, expect: applied}
	for range writers {
		agent := writersOf(b, server.NewOrg(b, "on"))[0]
		rest.clients, bare.clients = append(rest.clients, agent), append(bare.clients, agent.On(bareServer))
	}
	alternate(b, 20, 60, bare, rest)
	b.Logf("per second: bare %.0f, REST %.0f", bare.perSecond(), rest.perSecond())
	atLeast(b, "REST/bare", rest.perSecond()/bare.perSecond(), 0.6)
}
