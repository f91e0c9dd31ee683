package notifications

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

func TestWebhooks(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--allow-private", "127.0.0.0/8")

	side(t, s, "each proposal made and decided is signed and sent", func(t *testing.T, o team) {
		app, added := o.channel(t, "webhook", http.StatusNoContent)
		other, narrow := o.Owner.Key(t, "Billing", "propose"), newEndpoint(t, http.StatusOK)
		o.Owner.Post(t, "/api/channels", J{"kind": " Webhook", "url": " " + narrow.url + "\r\n", "agent_id": other.ID}).Want(http.StatusCreated, "agent", "Billing")
		approved := other.Change(t, J{"op": "action", "action": "refund", "payload": J{"card": "the private body"}}).Text("proposal_id")
		rejected, withdrawn, expired := o.propose(t, "b"), o.propose(t, "c"), o.propose(t, "d")
		o.Owner.Approve(t, approved).Want(http.StatusOK)
		o.Owner.Post(t, "/api/proposals/"+rejected+"/reject", J{}).Want(http.StatusOK)
		o.agent.Post(t, "/api/proposals/"+withdrawn+"/withdraw", nil).Want(http.StatusOK)
		s.Exec(t, `UPDATE proposals SET state = 'expired' WHERE id = $1`, expired)
		newTeam(t, s).propose(t, "elsewhere")
		o.settled(t)

		verifier, err := webhooks.NewWebhook(added.Text("secret"))
		if err != nil {
			t.Fatal(err)
		}
		var got, want []string
		for _, call := range app.answered(http.StatusNoContent) {
			if err := verifier.Verify(call.Body, call.Header); err != nil {
				t.Error(err)
			}
			wantText(t, string(call.Body), nil, "private body")
			got = append(got, call.Text("type")+" "+call.Text("data.state")+" "+call.Text("data.proposal_id"))
		}
		proposals := []string{approved, rejected, withdrawn, expired}
		for _, proposal := range proposals {
			want = append(want, "proposal.created pending "+proposal)
		}
		for i, state := range []string{"approved", "rejected", "withdrawn", "expired"} {
			want = append(want, "proposal."+state+" "+state+" "+proposals[i])
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
		wantCount(t, "one agent's webhooks", narrow.answered(http.StatusOK), 2)
		wantText(t, narrow.wait(t, http.StatusOK, 2).Text("data.action"), []string{"refund"})

		page := o.Owner.Get(t, "/api/deliveries?limit=5&channel_id="+added.Text("id")).Want(http.StatusOK, "items.0.topic", "proposal.expired")
		o.Owner.Get(t, "/api/deliveries?channel_id="+added.Text("id")+"&after="+page.Text("next")).Want(http.StatusOK, "items.#", "3", "next", "")
	})

	side(t, s, "a failure is retried as the same message, until the retries run out", func(t *testing.T, o team) {
		app, _ := o.channel(t, "webhook", http.StatusFound)
		o.Owner.Approve(t, o.propose(t, "a")).Want(http.StatusOK)
		first := app.wait(t, http.StatusFound, 1)
		harness.Eventually(t, "both are given up", func() bool {
			s.Exec(t, `UPDATE deliveries SET attempts = 11, due_at = now() WHERE org_id = $1 AND result <> '' AND attempts < 11`, o.ID)
			return s.Count(t, `SELECT count(*) FROM deliveries WHERE org_id = $1 AND state = 'failed'`, o.ID) == 2
		})
		o.Owner.Get(t, "/api/deliveries").Want(http.StatusOK, "items.1.result", "the endpoint answered 302 Found").Lacks("own words")
		o.Owner.Get(t, "/api/channels").Want(http.StatusOK, "items.0.failing", "true")

		app.status.Store(http.StatusOK)
		retry := "/api/deliveries/" + first.Header.Get("Webhook-Id") + "/retry"
		newTeam(t, s).Owner.Post(t, retry, nil).Want(http.StatusNotFound)
		o.Owner.Post(t, retry, nil).Want(http.StatusOK, "state", "pending")
		if last := app.wait(t, http.StatusOK, 1); last.Header.Get("Webhook-Id") != first.Header.Get("Webhook-Id") || string(last.Body) != string(first.Body) {
			t.Errorf("sent %s, and then %s", first.Body, last.Body)
		}
	})

	side(t, s, "endpoints that hang or are gone hold up no other", func(t *testing.T, o team) {
		silent, _ := o.channel(t, "webhook", hang)
		gone, goneChannel := o.channel(t, "webhook", http.StatusGone)
		sound, _ := o.channel(t, "webhook", http.StatusOK)
		o.propose(t, "first")
		silent.wait(t, hang, 1)
		gone.wait(t, http.StatusGone, 1)
		for i := range 30 {
			o.propose(t, fmt.Sprint(i))
		}
		sound.wait(t, http.StatusOK, 31)
		if n := len(silent.answered(hang)); n > 3 {
			t.Errorf("the endpoint that hangs has taken %d workers", n)
		}
		harness.Eventually(t, "410 ends the first delivery", func() bool {
			return o.Owner.Get(t, "/api/deliveries?channel_id="+goneChannel.Text("id")).Text("items.30.state") == "failed"
		})
	})
}

func TestChannels(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--allow-private", "127.0.0.0/8")

	side(t, s, "secrets are shown once and kept nowhere in the clear", func(t *testing.T, o team) {
		app, added := o.channel(t, "webhook", http.StatusOK)
		path := "/api/channels/" + added.Text("id")
		o.Owner.Post(t, path+"/test", nil).Want(http.StatusOK, "state", "delivered")
		wantText(t, app.wait(t, http.StatusOK, 1).Text("type"), []string{"test"})
		mismatch := o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": strings.Replace(app.url, "http:", "https:", 1)}).Want(http.StatusCreated, "secret", "")
		o.Owner.Post(t, "/api/channels/"+mismatch.Text("id")+"/test", nil).Want(http.StatusOK, "state", "failed").Has("HTTP response to HTTPS")
		for _, secret := range []string{secretPath, strings.TrimPrefix(added.Text("secret"), "whsec_")} {
			for _, list := range []string{"channels", "deliveries", "audit"} {
				o.Owner.Get(t, "/api/"+list).Want(http.StatusOK).Lacks(secret)
			}
			wantText(t, s.Log(), nil, secret)
			if s.Count(t, `SELECT count(*) FROM channels c WHERE position(convert_to($1, 'UTF8') IN endpoint || convert_to(c::text, 'UTF8')) > 0`, secret) > 0 {
				t.Errorf("%s is stored in the clear", secret)
			}
		}

		for _, stranger := range []harness.Client{o.agent.Client, o.Member(t, change.Editor).Client} {
			stranger.Get(t, "/api/channels").Want(http.StatusForbidden)
			stranger.Post(t, "/api/channels", J{"kind": "slack", "url": app.url}).Want(http.StatusForbidden)
			stranger.Post(t, path+"/test", nil).Want(http.StatusForbidden)
			stranger.Do(t, http.MethodDelete, path, nil).Want(http.StatusForbidden)
		}
		o.agent.Patch(t, "/api/notifications", J{"mail": "none"}).Want(http.StatusForbidden, "code", "person-only")
		newTeam(t, s).Owner.Do(t, http.MethodDelete, path, nil).Want(http.StatusNotFound)
		o.Owner.Do(t, http.MethodDelete, path, nil).Want(http.StatusOK, "items.#", "1")
		o.Owner.Get(t, "/api/audit").Want(http.StatusOK, "items.0.action", "channel_removed")
	})

	side(t, s, "bad input names its field", func(t *testing.T, o team) {
		app := newEndpoint(t, http.StatusOK)
		for _, address := range []string{"", "example.com/hook", "ftp://example.com", "https://", "https://example.com:99999", "https://example.com/a b"} {
			o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": address}).Want(http.StatusUnprocessableEntity, "field", "url")
		}
		o.Owner.Post(t, "/api/channels", J{"kind": "mail", "url": app.url}).Want(http.StatusUnprocessableEntity, "field", "kind")
		o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": app.url, "agent_id": newTeam(t, s).agent.ID}).Want(http.StatusNotFound, "field", "agent_id")
		o.Owner.Patch(t, "/api/notifications", J{"mail": "some"}).Want(http.StatusUnprocessableEntity, "field", "mail")
		o.Owner.Post(t, "/api/notifications/test", nil).Want(http.StatusOK, "state", "failed").Has("--smtp-host")
		for range 20 {
			o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": app.url}).Want(http.StatusCreated)
		}
		o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": app.url}).Want(http.StatusUnprocessableEntity).Has("at most 20")
	})
}

func TestLoopbackNeedsTheOperator(t *testing.T) {
	t.Parallel()
	o, app := newTeam(t, harness.Start(t)), newEndpoint(t, http.StatusOK)
	o.Owner.Post(t, "/api/channels", J{"kind": "webhook", "url": app.url}).Want(http.StatusUnprocessableEntity).Has("--allow-private")
	byName := strings.Replace(app.url, "127.0.0.1", "localhost", 1)
	o.Owner.Post(t, "/api/channels", J{"kind": "slack", "url": byName}).Want(http.StatusUnprocessableEntity, "field", "url").Has("https", "--allow-private")
	named := o.Owner.Post(t, "/api/channels", J{"kind": "webhook", "url": strings.Replace(byName, "http:", "https:", 1)}).Want(http.StatusCreated)
	o.Owner.Post(t, "/api/channels/"+named.Text("id")+"/test", nil).Want(http.StatusOK, "state", "failed").Has("--allow-private")
	wantCount(t, "calls", app.answered(http.StatusOK), 0)
}
