package bench

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
	"countersign/internal/upstream"
)

func overMCP(client harness.Client) harness.Client {
	return client.With("Accept", "application/json, text/event-stream").With("MCP-Protocol-Version", "2025-11-25")
}

// BenchmarkForwardedCall compares a routine call through Countersign with the same call made directly, plus two of our own MCP writes.
func BenchmarkForwardedCall(b *testing.B) {
	org := harness.Start(b, upstreamtest.Flags...).NewOrg(b, "on")
	org.Set(b, harness.J{"session_budget": 1_000_000_000})
	agent, mail := org.Owner.Key(b, "Mailer", "write"), upstreamtest.Start(b, upstreamtest.Options{Stateless: true})
	upstreamtest.Front(b, org.Owner, harness.J{"name": "mail", "url": mail.URL}, agent)
	calling := func(client harness.Client, tool, arguments, expect string) *load {
		return &load{clients: []harness.Client{overMCP(client)}, path: "/mcp", expect: expect, body: func(n int64) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":`+arguments+`}}`, tool, n, kilobyte)
		}}
	}
	const note, echoed = `{"n":%d,"text":"%s"}`, `"structuredContent":{"n":`
	direct := calling(harness.Client{URL: mail.HTTP.URL}, "note", note, echoed)
	routine, read := calling(agent.Client, "mail_note", note, echoed), calling(agent.Client, "mail_look", note, echoed)
	write := calling(agent.Client, "create", `{"path":"notes/%d","body":"%s"}`, `"status":"applied"`)
	alternate(b, 20, 40, direct, write, routine, read)

	ms := func(l *load) float64 { return 1000 / l.perSecond() }
	b.Logf("ms per call: direct %.2f, own write %.2f, forwarded routine %.2f, forwarded read %.2f", ms(direct), ms(write), ms(routine), ms(read))
	atLeast(b, "allowed/forwarded", (ms(direct)+2*ms(write))/max(ms(routine), ms(read)), 1)
}

// BenchmarkHearingOfADecision times an agent that waits on one server for a rejection made on another,
// from the moment that the reviewer sends it. It also reports an approval's time until the agent has the call's result.
func BenchmarkHearingOfADecision(b *testing.B) {
	first := harness.Start(b, upstreamtest.Flags...)
	org := first.NewOrg(b, "on")
	agent, mail := org.Owner.Key(b, "Mailer", "write"), upstreamtest.Start(b, upstreamtest.Options{Stateless: true})
	upstreamtest.Front(b, org.Owner, harness.J{"name": "mail", "url": mail.URL}, agent)
	reviewer := org.Owner.On(first.Another(b, upstreamtest.Flags...))

	hear := func(decision, path, want string) time.Duration {
		proposal := agent.Tool(b, "mail_send", harness.J{"n": serial.Add(1)}).Want(200, "status", "proposed").Text("proposal_id")
		body := harness.J{}
		if decision == "approve" {
			body["digest"] = reviewer.Digest(b, proposal)
		}
		sent := make(chan time.Time, 1)
		time.AfterFunc(30*time.Millisecond, func() { // by when the agent is waiting
			sent <- time.Now()
			_, _ = reviewer.Try(b.Context(), "POST", "/api/proposals/"+proposal+"/"+decision, body) // the agent's answer tells
		})
		answer := agent.Tool(b, "proposal", harness.J{"proposal_id": proposal, "wait": 10})
		heard := time.Since(<-sent)
		answer.Want(200, path, want)
		return heard
	}
	var decisions, results []time.Duration
	for b.Loop() {
		for range 100 {
			decisions = append(decisions, hear("reject", "state", "rejected"))
			results = append(results, hear("approve", "execution.state", "succeeded"))
		}
	}
	ms := func(times []time.Duration, percentile int) float64 {
		slices.Sort(times)
		return times[len(times)*percentile/100].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.Logf("ms, median and 95th percentile: decision %.1f and %.1f, approved call's result %.1f and %.1f",
		ms(decisions, 50), ms(decisions, 95), ms(results, 50), ms(results, 95))
	atLeast(b, "50ms/p95", 50/ms(decisions, 95), 1)
}

// BenchmarkManyTools times what lists an upstream's tools, when it has as many as it may.
func BenchmarkManyTools(b *testing.B) {
	org := harness.Start(b, upstreamtest.Flags...).NewOrg(b, "on")
	agent, big := org.Owner.Key(b, "Mailer", "write"), upstreamtest.Start(b, upstreamtest.Options{Stateless: true})
	for n := range upstream.MaxTools - 4 {
		properties := harness.J{}
		for i := range 12 {
			properties[fmt.Sprint("argument", i)] = harness.J{"type": "string", "description": rand.Text() + rand.Text() + rand.Text()}
		}
		big.Offer(&sdk.Tool{Name: fmt.Sprint("tool", n), Description: kilobyte, InputSchema: harness.J{"type": "object", "properties": properties}})
	}
	added := upstreamtest.Front(b, org.Owner, harness.J{"name": "big", "url": big.URL}, agent)
	owner := pages.SignIn(b, org.Owner)
	page := func(path string) func() { return func() { owner.Get(b, "/o/"+org.ID+path).Want(200) } }
	reads := []struct {
		name string
		read func()
	}{
		{"tools/list", func() { agent.RPC(b, "tools/list", harness.J{}).Has("big_tool495") }},
		{"REST", func() { org.Owner.Get(b, "/api/upstreams/"+added).Has("big_tool495") }},
		{"its page", page("/settings/upstreams/" + added)}, {"Upstreams", page("/settings/upstreams")}, {"Review", page("/review")},
	}
	for b.Loop() {
		for _, each := range reads {
			times := make([]time.Duration, 11)
			for i := range times {
				start := time.Now()
				each.read()
				times[i] = time.Since(start)
			}
			slices.Sort(times)
			b.Logf("%s: %.1f ms", each.name, times[len(times)/2].Seconds()*1000)
		}
	}
	b.ReportMetric(0, "ns/op")
}
