package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

func flood(t *testing.T, c harness.Client, folder, body string, n int) (answers []<-chan *harness.Response) {
	for i := range n {
		answers = append(answers, later(t, c, http.MethodPost, "/api/changes", J{"op": "create", "path": fmt.Sprint(folder, "/", i), "body": body}))
	}
	return answers
}

func TestAFullPool(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, withMetrics...)
	s.MayLogErrors = true
	noisy, flooder := busyOrg(t, s)
	quiet, neighbour := busyOrg(t, s)
	browser, editor := pages.SignIn(t, noisy.Owner), noisy.Member(t, change.Editor)

	release := stall(t, noisy)
	large := strings.Repeat("word ", 8000) // small changes would share a connection
	answers := append(flood(t, flooder.Client, "agent", large, 64), flood(t, editor.Client, "script", large, 16)...)
	harness.Eventually(t, "both pools have a queue", func() bool {
		return metric(t, s, `pool_queued{pool="agents"}`) > 0 && metric(t, s, `pool_queued{pool="people"}`) > 0
	})
	neighbour.Create(t, "served", "Text.").Want(http.StatusOK)
	quiet.Owner.Patch(t, "/api/orgs/"+quiet.ID+"/agent-writes", J{"mode": "off"}).Want(http.StatusOK)
	browser.Get(t, "/o/"+noisy.ID+"/settings").Want(http.StatusOK)

	turnedAway := flooder.Create(t, "one-more", "Text.").Want(http.StatusServiceUnavailable, "code", "unavailable")
	if turnedAway.Header.Get("Retry-After") == "" {
		t.Error("the 503 has no Retry-After")
	}
	off := later(t, noisy.Owner.Client, http.MethodPatch, "/api/orgs/"+noisy.ID+"/agent-writes", J{"mode": "off"})
	release()
	wantLater(t, off, http.StatusOK, `"off"`)
	applied := 0
	for _, answer := range answers {
		if (<-answer).Status == http.StatusOK {
			applied++
		}
	}
	if stored := s.Count(t, `SELECT count(*) FROM records WHERE org_id = $1`, noisy.ID); stored != applied || applied == 0 {
		t.Errorf("%d writes were acknowledged, and %d are stored", applied, stored)
	}
	flooder.Create(t, "afterwards", "Text.").Want(http.StatusAccepted, "because", "agent-writes-off")
}

func TestFloodsThatAreNotStalled(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	t.Run("a busy agent is never turned away", func(t *testing.T) {
		_, writer := busyOrg(t, s)
		for _, answer := range flood(t, writer.Client, "busy", "Text.", 64) {
			wantLater(t, answer, http.StatusOK, `"applied"`)
		}
	})

	t.Run("bad tokens are stopped, and good ones from the same address are not", func(t *testing.T) {
		o := s.NewOrg(t, policy.On)
		org, err := id.Parse[id.Org](o.ID)
		check(t, err)
		from := func(address, token string) harness.Client {
			return harness.Client{URL: s.URL, Token: token}.With("X-Forwarded-For", address)
		}
		forged := func() string {
			token, _ := access.NewToken(access.PersonalToken, org)
			return token
		}
		for i := range 200 {
			from(fmt.Sprintf("2001:db8::%x", i), forged()).Get(t, "/api/status").Want(http.StatusUnauthorized)
		}
		const flooder = "2001:db8::ffff"
		from(flooder, forged()).Get(t, "/api/tokens").Want(http.StatusTooManyRequests, "code", "rate-limited")
		from(flooder, "nonsense").RPC(t, "tools/list", J{}).Want(http.StatusTooManyRequests)
		from("192.0.2.1", forged()).Get(t, "/api/tokens").Want(http.StatusUnauthorized)

		agent := o.Owner.Key(t, "Neighbour", "write")
		from(flooder, agent.Token).Create(t, "still", "Text.").Want(http.StatusOK)
		from(flooder, o.Owner.Token).Do(t, http.MethodDelete, "/api/tokens/"+agent.ConnectionID, nil).Lacks("rate-limited")
		from(flooder, agent.Token).Create(t, "revoked", "Text.").Want(http.StatusUnauthorized)
		from(flooder, agent.Token).Create(t, "revoked", "Text.").Want(http.StatusTooManyRequests)
	})
}
