// Package notifications tests mail, Slack and signed webhooks against real local servers.
package notifications

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/internal/policy"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// secretPath stands for the part of a webhook's address that must stay secret.
const secretPath = "/services/secret-part"

// hang as an endpoint's status makes it never answer.
const hang = -1

// endpoint takes webhooks.
type endpoint struct {
	url    string
	status atomic.Int32

	mu    sync.Mutex
	calls []harness.Response // each with the status that it was given
}

func newEndpoint(t *testing.T, status int32) *endpoint {
	t.Helper()
	e := new(endpoint)
	e.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(e.status.Load())
		e.mu.Lock()
		e.calls = append(e.calls, harness.Response{Status: status, Header: r.Header, Body: body})
		e.mu.Unlock()
		if status == hang {
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "the endpoint's own words")
	}))
	t.Cleanup(server.Close)
	e.url = server.URL + secretPath
	return e
}

// answered lists the calls that got this status.
func (e *endpoint) answered(status int) []harness.Response {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.calls), func(call harness.Response) bool { return call.Status != status })
}

// wait returns the nth call that got this status, counting from 1.
func (e *endpoint) wait(t *testing.T, status, nth int) *harness.Response {
	t.Helper()
	harness.Eventually(t, "the endpoint is called", func() bool { return len(e.answered(status)) >= nth })
	return &e.answered(status)[nth-1]
}

func flags(box *mailtest.Server, more ...string) []string {
	return slices.Concat(box.Flags(), []string{"--allow-private", "127.0.0.0/8"}, more)
}

// team is an org with Agent writes off, and an agent in it.
type team struct {
	*harness.Org
	agent *harness.Agent
}

func newTeam(t *testing.T, s *harness.Server) team {
	t.Helper()
	o := s.NewOrg(t, policy.Off)
	return team{o, o.Owner.Key(t, "Scribe", "propose")}
}

// channel adds a channel whose endpoint answers with a status.
func (o team) channel(t *testing.T, kind string, status int32) (*endpoint, *harness.Response) {
	t.Helper()
	e := newEndpoint(t, status)
	return e, o.Owner.Post(t, "/api/channels", J{"kind": kind, "url": e.url}).Want(http.StatusCreated)
}

func (o team) propose(t *testing.T, path string) string {
	t.Helper()
	return o.agent.Create(t, path, "the private body").Want(http.StatusAccepted).Text("proposal_id")
}

// spread waits until all news has become deliveries.
func (o team) spread(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the news is spread", func() bool {
		return o.Server.Count(t, `SELECT count(*) FROM proposal_news WHERE org_id = $1`, o.ID) == 0
	})
}

// settled waits until there is nothing more to send, after which it is sound to say what was not sent.
func (o team) settled(t *testing.T) {
	t.Helper()
	o.spread(t)
	harness.Eventually(t, "all is sent", func() bool {
		return o.Server.Count(t, `SELECT count(*) FROM deliveries WHERE org_id = $1 AND state = 'pending'`, o.ID) == 0
	})
}

// skipAhead ends the org's present waits, as the passing of time would.
func (o team) skipAhead(t *testing.T) {
	t.Helper()
	o.Server.Exec(t, `UPDATE channels SET busy_until = now(), quiet_until = least(quiet_until, now()) WHERE org_id = $1`, o.ID)
	o.Server.Exec(t, `UPDATE deliveries SET due_at = now() WHERE org_id = $1`, o.ID)
}

// side runs a subtest beside the others, since most of each is waiting.
func side(t *testing.T, s *harness.Server, name string, test func(t *testing.T, o team)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, newTeam(t, s))
	})
}
