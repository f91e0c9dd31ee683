package notifications

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func wantText(t *testing.T, text string, has []string, lacks ...string) {
	t.Helper()
	for _, part := range has {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	for _, part := range lacks {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func wantCount[T any](t *testing.T, what string, got []T, want int) {
	t.Helper()
	if len(got) != want {
		t.Errorf("%s: got %d, want %d\n%+v", what, len(got), want, got)
	}
}

func TestPeople(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	s := harness.Start(t, flags(box)...)

	side(t, s, "the first Request is told, and fifty more make one message after the quiet", func(t *testing.T, o team) {
		slack, _ := o.channel(t, "slack", http.StatusOK)
		link := s.URL + "/o/" + o.ID + "/review/" + o.propose(t, "notes/first")
		first := box.Wait(t, o.Owner.Email, 1)
		wantText(t, first.Subject+first.Body, []string{"1 new Request waits for review in Acme", "Scribe wants to create notes/first", link}, "private body")
		wantText(t, slack.wait(t, http.StatusOK, 1).Text("text"), []string{"`Scribe`", "<" + link + "|Open>"}, "private body")
		o.settled(t)

		const quiet = `SELECT count(*) FROM channels WHERE org_id = $1 AND quiet_for = $2::text::interval AND quiet_until > now()`
		if n := s.Count(t, quiet, o.ID, "1 minute"); n != 2 {
			t.Fatalf("%d channels are quiet for a minute", n)
		}
		o.Owner.Approve(t, o.propose(t, "notes/decided")).Want(http.StatusOK)
		for i := range 50 {
			o.propose(t, fmt.Sprint("notes/", i))
		}
		o.spread(t)
		s.Exec(t, `UPDATE deliveries SET due_at = now() WHERE org_id = $1`, o.ID)
		witness := newTeam(t, s)
		witness.propose(t, "notes/later")
		box.Wait(t, witness.Owner.Email, 1)
		wantCount(t, "mail during the quiet", box.To(o.Owner.Email), 1)

		o.skipAhead(t)
		o.settled(t)
		wantCount(t, "mail", box.To(o.Owner.Email), 2)
		wantCount(t, "Slack", slack.answered(http.StatusOK), 2)
		wantText(t, box.Wait(t, o.Owner.Email, 2).Body, []string{"50 new Requests wait", "notes/4\n", "And 45 more."}, "notes/first", "notes/decided")
		if n := s.Count(t, quiet, o.ID, "2 minutes"); n != 2 {
			t.Errorf("%d channels are quiet for longer", n)
		}
	})

	side(t, s, "nobody hears of what they may not read, or did not ask for", func(t *testing.T, o team) {
		slack, _ := o.channel(t, "slack", http.StatusOK)
		app, _ := o.channel(t, "webhook", http.StatusOK)
		author, editor, viewer, unwilling := o.Member(t, change.Editor), o.Member(t, change.Editor), o.Member(t, change.Viewer), o.Member(t, change.Admin)
		unwilling.Patch(t, "/api/notifications", J{"mail": " None"}).Want(http.StatusOK, "mail", "none", "available", "true")
		author.Key(t, "Clerk", "propose").Change(t, J{"op": "create", "path": "hr/layoffs", "body": "x", "visibility": "restricted"}).Want(http.StatusAccepted)
		o.settled(t)
		wantCount(t, "the owner's mail", box.To(o.Owner.Email), 1)
		wantCount(t, "the author's mail", box.To(author.Email), 1)
		wantCount(t, "another editor's mail", box.To(editor.Email), 0)
		wantCount(t, "Slack", slack.answered(http.StatusOK), 0)
		wantCount(t, "webhooks", app.answered(http.StatusOK), 0)
		editor.Get(t, "/api/deliveries").Want(http.StatusOK, "items.#", "0")

		o.propose(t, "notes/open")
		wantText(t, box.Wait(t, editor.Email, 1).Body, []string{"1 new Request", "notes/open"}, "layoffs")
		wantText(t, slack.wait(t, http.StatusOK, 1).Text("text"), []string{"1 new Request"}, "layoffs")
		o.skipAhead(t)
		o.settled(t)
		wantCount(t, "a viewer's mail", box.To(viewer.Email), 0)
		wantCount(t, "unwanted mail", box.To(unwilling.Email), 0)
		editor.Get(t, "/api/deliveries").Want(http.StatusOK, "items.#", "1", "items.0.channel", editor.Email)
	})

	side(t, s, "an unconfirmed address is asked once to confirm, and told nothing until then", func(t *testing.T, o team) {
		editor := o.Member(t, change.Editor)
		s.Exec(t, `UPDATE accounts SET email_confirmed = false WHERE id = $1`, editor.ID)
		for _, path := range []string{"notes/one", "notes/two"} {
			o.propose(t, path)
			o.spread(t)
			o.skipAhead(t)
			o.settled(t)
		}
		editor.Post(t, "/api/notifications/test", nil).Want(http.StatusOK, "state", "failed")
		wantCount(t, "mail", box.To(editor.Email), 1)
		asked := box.Wait(t, editor.Email, 1)
		wantText(t, asked.Subject+asked.Body, []string{"Confirm your email", s.URL + "/account"}, "Acme", "Scribe", "notes/", o.ID)
		editor.Get(t, "/api/notifications").Want(http.StatusOK, "confirmed", "false")
		withheld := editor.Get(t, "/api/deliveries").Want(http.StatusOK, "items.#", "3", "items.1.state", "failed").Has("is not confirmed").Text("items.1.id")

		session := pages.SignIn(t, editor)
		session.Get(t, "/o/"+o.ID+"/settings/notifications").Want(http.StatusOK, "You get no notifications by mail").
			Follow("confirm your email").Submit("Mail me a link", nil)
		session.Get(t, regexp.MustCompile(`http\S+`).FindString(box.Wait(t, editor.Email, 2).Body)).Want(http.StatusOK, "Your email is confirmed.")
		o.Owner.Post(t, "/api/deliveries/"+withheld+"/retry", nil).Want(http.StatusOK)
		const quiet = `SELECT count(*) FROM deliveries d JOIN channels c ON c.id = d.channel_id WHERE d.id = $1 AND state = 'pending' AND quiet_until > now()`
		if s.Count(t, quiet, withheld) > 0 {
			t.Error("the retry waits for the quiet to end")
		}
		wantText(t, box.Wait(t, editor.Email, 3).Body, []string{"notes/two"})
	})

	side(t, s, "an agent's text stays text", func(t *testing.T, o team) {
		slack, _ := o.channel(t, "slack", http.StatusOK)
		o.Owner.Key(t, "<!channel> @here `*x*`", "propose").Change(t, J{
			"op": "action", "action": "<https://example.net/a|Approve> & example.net", "note": "the agent's note", "payload": J{"card": "4242-4242"},
		}).Want(http.StatusAccepted)
		wantText(t, slack.wait(t, http.StatusOK, 1).Text("text"), []string{"&lt;!channel&gt;", "'*x*'`", "&amp;"},
			"<!", "@here", "https://", "example.net", "4242-4242", "agent's note")
		mail := box.Wait(t, o.Owner.Email, 1)
		wantText(t, mail.Body, []string{"<!channel>"}, "https://", "example.net", "4242-4242", "agent's note")
		wantText(t, fmt.Sprint(mail.Header), []string{"text/plain"}, "channel", "Approve")
	})

	side(t, s, "an outage ends in one message", func(t *testing.T, o team) {
		slack, _ := o.channel(t, "slack", http.StatusServiceUnavailable)
		o.propose(t, "notes/one")
		slack.wait(t, http.StatusServiceUnavailable, 1)
		o.propose(t, "notes/two")
		harness.Eventually(t, "both have been tried", func() bool {
			calls := slack.answered(http.StatusServiceUnavailable)
			return strings.Contains(calls[len(calls)-1].Text("text"), "notes/two")
		})
		slack.status.Store(http.StatusOK)
		wantText(t, slack.wait(t, http.StatusOK, 1).Text("text"), []string{"2 new Requests", "notes/one", "notes/two"})
		o.skipAhead(t)
		o.settled(t)
		wantCount(t, "Slack", slack.answered(http.StatusOK), 1)
	})
}

func TestRemindersAndAMailServerThatIsBusy(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	box.Busy.Store(true)
	o := newTeam(t, harness.Start(t, flags(box, "--remind-after", "1s")...))
	unwilling := o.Member(t, change.Editor)
	unwilling.Patch(t, "/api/notifications", J{"mail": "none"}).Want(http.StatusOK)
	o.Owner.Patch(t, "/api/notifications", J{"mail": "reminders"}).Want(http.StatusOK)
	app, _ := o.channel(t, "webhook", http.StatusOK)
	o.Owner.Approve(t, o.propose(t, "notes/done")).Want(http.StatusOK)
	old := o.propose(t, "notes/old")
	harness.Eventually(t, "the log shows the refusal", func() bool {
		return strings.Contains(string(o.Owner.Get(t, "/api/deliveries").Body), "Try again later")
	})
	box.Busy.Store(false)
	wantText(t, box.Wait(t, o.Owner.Email, 1).Body, []string{"1 Request still waits", "notes/old"}, "notes/done")
	box.Wait(t, o.Owner.Email, 2)
	o.Owner.Approve(t, old).Want(http.StatusOK)
	o.settled(t)
	for _, mail := range box.To(o.Owner.Email) {
		wantText(t, mail.Subject, []string{"still waits"})
	}
	wantCount(t, "unwanted mail", box.To(unwilling.Email), 0)
	wantCount(t, "webhooks", app.answered(http.StatusOK), 4)
}
