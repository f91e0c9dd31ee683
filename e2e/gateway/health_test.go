package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

func TestAMisbehavingUpstream(t *testing.T) {
	t.Parallel()
	harness.Start(t, append([]string{"--upstream-timeout", "4s"}, upstreamtest.Flags...)...).Each(t, map[string]func(*testing.T, *harness.Server){
		"that is slow holds up only its own tools": slowUpstream,
		"that is dead shows in its health":         deadUpstream,
		"that answers nonsense":                    nonsenseUpstream,
		"that forgot its session is called once":   forgetfulUpstream,
		"whose caller hung up":                     callerHungUp,
	})
}

func slowUpstream(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	upstreamtest.Front(t, f.Owner, J{"name": "chat", "url": upstreamtest.Start(t, upstreamtest.Options{}).URL}, f.agent)
	held := f.propose(t, "mail_send", J{"do": "hold"})
	f.Owner.Approve(t, held).Want(200)
	f.awaitCalls(t, 1)
	var clients sync.WaitGroup
	for n := range 40 { // more than the server has database connections
		clients.Go(func() {
			if answer, err := tryTool(t.Context(), f.agent.Client, "mail_look", J{"do": "hold", "n": n}); err != nil || answer.Text("result.isError") != "true" {
				t.Errorf("a call that timed out got %v, %v", answer, err)
			}
		})
	}
	f.awaitCalls(t, 32)
	f.agent.Tool(t, "chat_note", J{"text": "a"}).Want(200, "text", "a")
	f.agent.Tool(t, "create", J{"path": "notes/a", "body": "x"}).Want(200, "status", "applied")
	clients.Wait()
	f.collect(t, held).Want(200, "execution.state", "unknown").Has("did not answer in time")
	if sends := strings.Count(strings.Join(f.mail.Calls(), "\n"), "send "); sends != 1 {
		t.Errorf("the call that timed out was made %d times", sends)
	}
}

func deadUpstream(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	waiting := f.propose(t, "mail_send", J{})
	f.mail.Stop()
	f.agent.Tool(t, "mail_look", J{}).Want(400, "state", "failed").Lacks(f.mail.URL)
	harness.Eventually(t, "its health says so", func() bool { return f.Owner.Get(t, f.path()).Text("health") == "failing" })
	f.Owner.Get(t, f.path()).Want(200, "problem", "It could not be reached.", "tools.#", "4")
	f.Owner.Approve(t, waiting).Want(200)
	f.collect(t, waiting).Want(200, "execution.state", "failed").Has("The call was not made.")
	f.agent.Tool(t, "status", J{}).Want(200)
}

// intercepting lets instead answer each tools/call first, and passes on those that it declines.
func intercepting(instead func(w http.ResponseWriter, body []byte) (answered bool)) upstreamtest.Options {
	return upstreamtest.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte("tools/call")) || !instead(w, body) {
				next.ServeHTTP(w, r)
			}
		})
	}}
}

func nonsenseUpstream(t *testing.T, server *harness.Server) {
	var intercepted atomic.Int32
	f := front(t, server, intercepting(func(w http.ResponseWriter, body []byte) bool {
		w.Header().Set("Content-Type", "application/json")
		switch has := func(word string) bool { return bytes.Contains(body, []byte(word)) }; {
		case has("garbage"):
			_, _ = io.WriteString(w, "<html>")
		case has("gateway"):
			w.WriteHeader(http.StatusBadGateway)
		case has("throttle"):
			w.WriteHeader(http.StatusTooManyRequests)
		case has("redirect"):
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(http.StatusTemporaryRedirect)
		case has("hang up"):
			intercepted.Add(1)
			panic(http.ErrAbortHandler)
		default:
			return false
		}
		intercepted.Add(1)
		return true
	}))
	for _, c := range []struct{ do, state, says string }{
		{"huge", "unknown", "larger than the limit of 4 MiB"}, {"garbage", "unknown", "not MCP"}, {"gateway", "unknown", "HTTP 502"},
		{"throttle", "failed", "HTTP 429"}, {"redirect", "unknown", "redirect"}, {"hang up", "unknown", "broke off"},
	} {
		f.agent.Tool(t, "mail_note", J{"do": c.do}).Want(400, "state", c.state).Has(c.says)
		f.agent.Tool(t, "mail_look", J{"text": "after"}).Want(200, "text", "after")
	}
	if n := intercepted.Load(); n != 5 {
		t.Errorf("5 calls were sent %d times", n)
	}
}

func forgetfulUpstream(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	for session := range f.mail.MCP.Sessions() {
		if err := session.Close(); err != nil {
			t.Fatal(err)
		}
	}
	f.agent.Tool(t, "mail_note", J{"text": "a"}).Want(200, "text", "a")
	f.wantCalls(t, `note {"text":"a"}`)
}

func callerHungUp(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	broken, hangUp := context.WithCancel(t.Context())
	var client sync.WaitGroup
	client.Go(func() { _, _ = tryTool(broken, f.agent.Client, "mail_note", J{"do": "hold"}) })
	f.awaitCalls(t, 1)
	hangUp()
	client.Wait()
	f.agent.Tool(t, "mail_note", J{"text": "meanwhile"}).Want(200)
	f.mail.Release()
	harness.Eventually(t, "the call ends unheard", func() bool {
		return server.Count(t, `SELECT count(*) FROM executions WHERE org_id = $1 AND unheard`, f.ID) == 1
	})
	f.agent.Tool(t, "mail_note", J{"do": "hold"}).Want(200, "do", "hold")
	f.wantCalls(t, `note {"do":"hold"}`, `note {"text":"meanwhile"}`)
}
