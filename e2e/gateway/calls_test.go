package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

func TestCalls(t *testing.T) {
	t.Parallel()
	harness.Start(t, upstreamtest.Flags...).Each(t, map[string]func(*testing.T, *harness.Server){
		"each class is decided as its effect":     classesDecide,
		"an approved call is made as stored":      approvedCallIsMade,
		"who may call":                            whoMayCall,
		"new and changed tools wait":              changedToolsWait,
		"a retry does not repeat a call":          retriesDoNotRepeat,
		"none is authorised after off":            noneAfterOff,
		"a call over REST":                        callOverREST,
		"the newest protocol on both sides":       newestProtocol,
		"removal withdraws and takes tools away":  removal,
		"an expired Request is never carried out": expiryAtApproval,
	})
}

func classesDecide(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	if got := forwarded(t, f.agent); got != "mail_erase mail_look mail_note mail_send" {
		t.Fatalf("the agent sees %q", got)
	}
	f.agent.Tool(t, "mail_look", J{"text": "private words"}).Want(200, "text", "private words")
	f.agent.Tool(t, "mail_note", J{"text": "b"}).Want(200, "text", "b")
	f.agent.Tool(t, "mail_send", J{"text": "c"}).Want(200, "because", "approval-required").Has("Do not send it again")
	f.agent.Tool(t, "mail_erase", J{"text": "d"}).Want(200, "because", "always-asks")
	f.agent.Tool(t, "mail_note", J{"do": "error"}).Want(400, "do", "error")
	if header := f.mail.Header(); header.Get("X-Api-Key") != apiKey || header.Get("Authorization") != "" {
		t.Errorf("the upstream got the headers %v", header)
	}
	f.agent.Tool(t, "mail_note", J{"do": "protocol error"}).Want(400, "state", "failed").Has("no access for key [secret]")
	f.agent.RPC(t, "tools/call", J{"name": "mail_note", "arguments": J{"do": "bad key"}}).Has("no access for key [secret]").Lacks(apiKey)

	f.Administer(t, "set_rule", J{"verdict": "never", "tool": "mail_*", "when": `has(args.to) && args.to == "all"`})
	f.agent.Tool(t, "mail_look", J{"to": "all"}).Want(400, "because", "never-rule")
	f.agent.Tool(t, "mail_look", J{"to": "one", "To": "all"}).Want(400, "code", "invalid")
	f.agent.Tool(t, "mail_look", J{"Text": "a"}).Want(400, "code", "invalid")
	f.Administer(t, "set_rule", J{"verdict": "never", "effect": "destructive"})
	f.agent.Tool(t, "mail_erase", J{}).Want(400, "because", "never-rule")
	f.Owner.Patch(t, "/api/orgs/"+f.ID+"/agent-writes", J{"mode": "off"}).Want(200)
	f.agent.Tool(t, "mail_note", J{"text": "e"}).Want(200, "because", "agent-writes-off")
	f.agent.Tool(t, "mail_look", nil).Want(200)
	f.wantCalls(t, `look {"text":"private words"}`, `note {"text":"b"}`, `note {"do":"error"}`, `note {"do":"protocol error"}`, `note {"do":"bad key"}`, `look {}`)

	f.Owner.Get(t, "/api/audit?action=change_applied").Want(200, "items.0.target", "mail_look", "items.0.because", "read")
	f.Owner.Get(t, "/api/audit?action=execution_failed").Want(200, "items.#", "3", "items.0.target", "mail_note")
	wantSecret(t, server, apiKey, "private words")
}

func approvedCallIsMade(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	const text = "Dear all,\nthe plan \u2713\x00"
	args := J{"amount": json.Number("12345678901234567890.10"), "text": text}
	approved, rejected := f.propose(t, "mail_send", args), f.propose(t, "mail_send", J{"edits": []J{{"line": 1, "new": text}}})
	f.Owner.Get(t, "/api/proposals/"+rejected).Want(200, "preview.sections.0.rows.#", "2",
		"preview.sections.0.rows.1.name", `edits[0]["new"]`, "preview.sections.0.rows.1.after", text)
	f.agent.Tool(t, "mail_send", args).Want(200, "proposal_id", approved)
	f.Owner.Get(t, "/api/proposals/"+approved).Want(200, "summary", "call mail_send", "preview.sections.0.rows.1.after", text)
	f.Owner.Post(t, "/api/proposals/"+rejected+"/reject", J{"note": "Not now."}).Want(200)
	f.wantCalls(t)

	f.Member(t, "editor").Approve(t, approved).Want(200, "state", "approved")
	f.collect(t, approved).Want(200, "execution.state", "succeeded", "execution.result.structuredContent.amount", "12345678901234567890.10")
	f.agent.RPC(t, "tools/call", J{"name": "proposal", "arguments": J{"proposal_id": approved}}).Want(200, "result.content.#", "2")
	f.collect(t, rejected).Want(200, "state", "rejected", "note", "Not now.", "execution", "")
	f.wantCalls(t, `send {"amount":12345678901234567890.10,"text":"Dear all,\nthe plan ✓\u0000"}`)

	f.Owner.Get(t, "/api/proposals/"+approved).Want(200, "preview.sections.0.title", "Outcome: succeeded", "preview.sections.0.rows.0.name", "Result")
	f.Member(t, "viewer").Get(t, "/api/proposals/"+approved).Want(200, "execution.state", "succeeded", "execution.result", "")
	for _, state := range []string{"queued", "started", "failed"} {
		_, err := server.DB.People.Exec(t.Context(), `UPDATE executions SET state = $2 WHERE org_id = $1`, f.ID, state)
		if err == nil || !strings.Contains(err.Error(), "execution_starts_once") {
			t.Errorf("making an ended call %s gave %v", state, err)
		}
	}
	trail := f.Owner.Get(t, "/api/audit").Each("items", "action")
	if want := []string{"execution_succeeded", "execution_started", "change_applied", "proposal_approved"}; !slices.Equal(trail[:4], want) {
		t.Errorf("the trail starts %v, want %v", trail[:4], want)
	}
}

func whoMayCall(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	editor := f.Member(t, "editor")
	other := editor.Key(t, "Other", "write")
	agentPath := "/api/agents/" + other.ID
	if got := forwarded(t, other); got != "" {
		t.Errorf("an agent that was given nothing sees %q", got)
	}
	other.Tool(t, "mail_look", J{}).Want(400, "because", "capability")
	editor.Patch(t, agentPath, J{"upstreams": []string{f.upstream}}).Want(403, "code", "permission")
	editor.Change(t, J{"op": "call", "action": "mail_look"}).Want(403, "code", "permission")
	f.agent.Patch(t, agentPath, J{"upstreams": []string{f.upstream}}).Want(202, "because", "always-asks")

	stranger := server.NewOrg(t, "on")
	outsider := stranger.Owner.Key(t, "Outsider", "write")
	stranger.Owner.Patch(t, "/api/agents/"+outsider.ID, J{"upstreams": []string{f.upstream}}).Want(422, "field", "upstreams")
	outsider.RPC(t, "tools/call", J{"name": "mail_look"}).Want(200, "error.code", "-32602")

	reader := f.Owner.Key(t, "Mailer", "read")
	reader.Tool(t, "mail_note", J{}).Want(400, "because", "read-only")
	upstreamtest.Confirm(t, f.Owner, f.upstream, map[string]string{"mail_erase": "hidden"})
	f.agent.RPC(t, "tools/call", J{"name": "mail_erase"}).Want(200, "error.code", "-32602")
	f.wantCalls(t)

	reader.Tool(t, "mail_look", J{}).Want(200)
	f.Owner.Patch(t, agentPath, J{"upstreams": []string{f.upstream, f.upstream}}).Want(200, "upstreams.#", "1")
	if got := forwarded(t, other); got != "mail_look mail_note mail_send" {
		t.Errorf("the agent sees %q", got)
	}
	waiting := other.Tool(t, "mail_send", J{}).Want(200, "status", "proposed").Text("proposal_id")
	f.Owner.Patch(t, agentPath, J{"upstreams": []string{}}).Want(200, "upstreams.#", "0")
	f.Owner.Approve(t, waiting).Want(403, "because", "capability")
	f.Owner.Do(t, http.MethodDelete, "/api/tokens/"+f.agent.ConnectionID, nil).Want(200)
	f.agent.RPC(t, "tools/call", J{"name": "mail_look"}).Want(401)
	f.wantCalls(t, "look {}")
}

func changedToolsWait(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{Stateless: true})
	waiting := f.propose(t, "mail_send", J{})
	digest := f.Owner.Digest(t, waiting)
	old := f.Owner.Get(t, f.path()).Want(200, "tools.1.name", "mail_look").Text("tools.1.digest")

	readOnly := &sdk.ToolAnnotations{ReadOnlyHint: true}
	f.mail.Offer(&sdk.Tool{Name: "look", Description: "Unconfirmed words.", Annotations: readOnly})
	f.mail.Offer(&sdk.Tool{Name: "send", Description: "Unconfirmed words.", Annotations: readOnly})
	f.mail.Offer(&sdk.Tool{Name: "wipe", Description: "Unconfirmed words.", Annotations: readOnly})
	f.mail.MCP.RemoveTools("erase")
	harness.Eventually(t, "the upstream's notice is acted on", func() bool { return f.Owner.Get(t, f.path()).Text("unconfirmed") == "3" })
	f.Owner.Post(t, f.path()+"/check", nil).Want(200, "tools.2.name", "mail_send", "tools.2.class", "final")

	f.agent.RPC(t, "tools/list", J{}).Has("Finds messages.").Lacks("Unconfirmed words", "mail_wipe", "mail_erase")
	f.agent.Get(t, f.path()).Want(403)
	f.agent.Tool(t, "mail_wipe", J{}).Want(200, "because", "always-asks")
	f.Owner.Get(t, "/api/proposals/"+f.propose(t, "mail_look", J{})).Has("nobody has confirmed it")
	f.Owner.Post(t, "/api/proposals/"+waiting+"/approve", J{"digest": digest}).Want(409, "code", "stale-digest")
	f.Owner.Do(t, http.MethodPut, f.path()+"/tools", J{"tools": []J{{"name": "mail_look", "class": "read", "digest": old}}}).Want(409)
	f.wantCalls(t)

	upstreamtest.Confirm(t, f.Owner, f.upstream, nil)
	f.agent.Tool(t, "mail_wipe", J{"text": "now"}).Want(200, "text", "now")
}

func retriesDoNotRepeat(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	f.Set(t, J{"agent_posting": "autopilot"})
	held := J{"do": "hold"}
	broken, hangUp := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	clients.Go(func() { _, _ = tryTool(broken, f.agent.Client, "mail_send", held) })
	f.awaitCalls(t, 1)
	hangUp()
	for range 4 {
		clients.Go(func() {
			if answer, err := tryTool(t.Context(), f.agent.Client, "mail_send", held); err != nil || answer.Text("result.structuredContent.do") != "hold" {
				t.Errorf("a retry got %v, %v", answer, err)
			}
		})
	}
	harness.Eventually(t, "the retries wait", func() bool {
		return server.Count(t, `SELECT count(*) FROM events WHERE org_id = $1 AND because = 'unchanged'`, f.ID) == 4
	})
	f.mail.Release()
	clients.Wait()
	f.agent.RPC(t, "tools/call", J{"name": "mail_send", "arguments": held}).Has("did not make it again")
	f.wantCalls(t, `send {"do":"hold"}`)

	// Going back to an earlier value is no retry, and nor is a routine call that was answered.
	for _, call := range [][2]string{{"send", "a"}, {"send", "b"}, {"send", "a"}, {"note", "c"}, {"note", "c"}, {"send", "d"}} {
		f.agent.RPC(t, "tools/call", J{"name": "mail_" + call[0], "arguments": J{"text": call[1]}}).Want(200, "result.content.#", "1")
	}
	server.Exec(t, `UPDATE executions SET ended_at = ended_at - interval '5 minutes' WHERE org_id = $1`, f.ID)
	f.agent.Tool(t, "mail_send", J{"text": "d"}).Want(200)
	if calls := f.mail.Calls(); len(calls) != 8 {
		t.Errorf("the upstream got %q, want 8 calls", calls)
	}
}

func noneAfterOff(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{Stateless: true})
	var callers sync.WaitGroup
	for caller := range 6 {
		callers.Go(func() {
			for n := 0; ; n++ {
				answer, err := tryTool(t.Context(), f.agent.Client, "mail_note", J{"text": fmt.Sprint(caller, "-", n)})
				if err != nil || answer.Text("result.structuredContent.text") == "" {
					return
				}
			}
		})
	}
	f.awaitCalls(t, 30)
	f.Owner.Patch(t, "/api/orgs/"+f.ID+"/agent-writes", J{"mode": "off"}).Want(200)
	authorised := server.Count(t, `SELECT count(*) FROM executions WHERE org_id = $1`, f.ID)
	callers.Wait()
	if made := len(f.mail.Calls()); made != authorised {
		t.Errorf("%d calls were made, and %d had been authorised when off returned", made, authorised)
	}
	f.Owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "6")
}

func callOverREST(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	call := J{"op": "call", "action": "mail_note", "payload": J{"text": "a"}}
	f.agent.Post(t, "/api/changes?rehearse=true", call).Want(200, "would", "applied")
	keyed := f.agent.With("Idempotency-Key", "one")
	applied := keyed.Change(t, call).Want(200).Text("change_id")
	keyed.Change(t, call).Want(200, "change_id", applied)
	f.agent.Get(t, "/api/executions/"+applied+"?wait=55").Want(200, "state", "succeeded", "result.structuredContent.text", "a")
	f.Owner.Key(t, "Other", "write").Get(t, "/api/executions/"+applied).Want(404)
	server.NewOrg(t, "on").Owner.Get(t, "/api/executions/"+applied).Want(404)
	f.agent.Change(t, J{"op": "call", "action": "mail_note", "payload": []int{1}}).Want(422, "field", "payload")
	f.agent.Tool(t, "mail_note", J{"text": strings.Repeat("x", 1<<20)}).Want(400, "code", "too-large")
	f.wantCalls(t, `note {"text":"a"}`)
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func newestProtocol(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{Stateless: true})
	f.mail.Offer(&sdk.Tool{
		Name: "threads.list", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}, OutputSchema: json.RawMessage(`{"type":"object"}`),
		InputSchema: json.RawMessage(`{"type":"object","properties":{"any":true,"box":{"type":"string","x-mcp-header":"Box"}}}`),
	})
	name := f.Owner.Post(t, f.path()+"/check", nil).Text("tools.4.name")
	upstreamtest.Confirm(t, f.Owner, f.upstream, nil)
	f.agent.RPC(t, "tools/list", J{}).Has(`"mail_threads_list_`, `"any":{}`).Lacks("outputSchema", "x-mcp-header")

	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(f.agent.Token)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: J{"box": "inbox"}})
	if version := session.InitializeResult().ProtocolVersion; err != nil || result.IsError || version != "2026-07-28" {
		t.Fatalf("under %s the call gave %+v, %v", version, result, err)
	}
	f.wantCalls(t, `threads.list {"box":"inbox"}`)
}

func removal(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	waiting := f.propose(t, "mail_send", J{})
	f.Owner.Do(t, http.MethodDelete, f.path(), nil).Want(200)
	f.collect(t, waiting).Want(200, "state", "withdrawn", "note", "Its upstream was removed.")
	f.Owner.Get(t, "/api/agents/"+f.agent.ID).Want(200, "upstreams.#", "0", "pending", "0")
	upstreamtest.Front(t, f.Owner, J{"name": "mail", "url": f.mail.URL})
	f.agent.Tool(t, "mail_look", J{}).Want(400, "because", "capability")
	f.wantCalls(t)
}

func expiryAtApproval(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	waiting := f.propose(t, "mail_send", J{})
	digest := f.Owner.Digest(t, waiting)
	server.Exec(t, `UPDATE proposals SET expires_at = expires_at - interval '7 days' WHERE id = $1`, waiting)
	f.Owner.Post(t, "/api/proposals/"+waiting+"/approve", J{"digest": digest}).Want(409).Has("expired")
	f.collect(t, waiting).Want(200, "state", "expired")
	f.wantCalls(t)
}
