package notifications

import (
	"fmt"
	"net/http"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/internal/policy"
)

func TestARestartLosesNothing(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Server){"kill": (*harness.Server).Kill, "stop": func(s *harness.Server) { s.Stop() }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := mailtest.Start(t)
			box.Busy.Store(true)
			o := newTeam(t, harness.Start(t, flags(box)...))
			app, _ := o.channel(t, "webhook", hang)
			o.propose(t, "notes/mid-send")
			cutShort := app.wait(t, hang, 1)
			o.propose(t, "notes/just-committed")
			end(o.Server)

			app.status.Store(http.StatusOK)
			box.Busy.Store(false)
			// Half a minute passes.
			o.Server.Exec(t, `UPDATE channels SET busy_until = busy_until - interval '30 seconds'`)
			o.Server.Exec(t, `UPDATE deliveries SET due_at = due_at - interval '30 seconds'`)
			o.Server.Another(t, flags(box)...)
			o.settled(t)
			got := app.answered(http.StatusOK)
			wantCount(t, "webhooks", got, 2)
			wantText(t, fmt.Sprint(got), []string{cutShort.Header.Get("Webhook-Id")})
			wantText(t, fmt.Sprint(box.To(o.Owner.Email)), []string{"notes/mid-send", "notes/just-committed"})
		})
	}
}

func TestTwoServersAndCommitsOutOfOrder(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	first := harness.Start(t, flags(box)...)
	servers := []*harness.Server{first, first.Another(t, flags(box)...)}
	o := newTeam(t, first)
	app, _ := o.channel(t, "webhook", http.StatusOK)

	// This decision is made before the proposals that follow, and commits after they have been told.
	slowAgent := o.Owner.Key(t, "Slow", "propose")
	slow := slowAgent.Create(t, "notes/slow", "x").Text("proposal_id")
	tx, err := first.DB.People.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback(t.Context())
	if _, err := tx.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; UPDATE proposals SET state = 'expired' WHERE id = '`+slow+`'`); err != nil {
		t.Fatal(err)
	}
	for i := range 40 {
		o.agent.On(servers[i%2]).Create(t, fmt.Sprint("notes/", i), "x").Want(http.StatusAccepted)
	}
	app.wait(t, http.StatusOK, 41)
	if err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	if last := app.wait(t, http.StatusOK, 42); last.Text("type") != "proposal.expired" || last.Text("data.proposal_id") != slow {
		t.Errorf("the last webhook is %s", last.Body)
	}
	box.Wait(t, o.Owner.Email, 1)
	wantCount(t, "webhooks", app.answered(http.StatusOK), 42)
	wantCount(t, "mail", box.To(o.Owner.Email), 1)

	const newsMade = `SELECT last_value FROM proposal_news_seq_seq`
	before := first.Count(t, newsMade)
	first.NewOrg(t, policy.On).Owner.Key(t, "Direct", "write").Create(t, "notes/direct", "x").Want(http.StatusOK)
	if first.Count(t, newsMade) != before {
		t.Error("a direct write made news")
	}
}
