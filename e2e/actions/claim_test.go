package actions

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"countersign/e2e/harness"
)

func TestClaiming(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	t.Run("the payload comes back as sent, once, and then the outcome", func(t *testing.T) {
		b := newBilling(t, s)
		const payload = `{"z":12345678901234567890.10,"a":"<\u0000>"}`
		proposal := b.app.Post(t, "/api/changes", harness.Raw(`{"op":"action","action":"Refund","payload":`+payload+`}`)).Text("proposal_id")
		path := "/api/proposals/" + proposal
		b.app.Post(t, path+"/claim", nil).Want(http.StatusConflict, "code", "not-approved")
		b.Owner.Approve(t, proposal).Want(http.StatusOK)
		b.app.Post(t, path+"/outcome", J{"succeeded": true}).Want(http.StatusConflict, "code", "not-claimed")
		b.app.Post(t, path+"/claim", nil).Want(http.StatusOK, "action", "Refund").Has(payload)
		b.app.Post(t, path+"/claim", nil).Want(http.StatusConflict, "code", "already-claimed").Lacks("1234567890")
		b.app.Post(t, path+"/outcome", J{"detail": "Done"}).Want(http.StatusUnprocessableEntity, "field", "succeeded")
		b.app.Post(t, path+"/outcome", J{"succeeded": true, "detail": strings.Repeat("a", 4001)}).Want(http.StatusRequestEntityTooLarge)
		b.app.Post(t, path+"/outcome", J{"succeeded": false, "detail": "Card closed"}).Want(http.StatusOK, "state", "failed")
		b.app.Post(t, path+"/outcome", J{"succeeded": true}).Want(http.StatusConflict, "code", "already-reported")
		b.Owner.Get(t, path).Want(http.StatusOK).Has("Card closed")
		b.Owner.Get(t, "/api/audit").Want(http.StatusOK, "items.0.action", "execution_failed", "items.1.action", "execution_started")
	})

	t.Run("only the agent that asked, while it may still ask", func(t *testing.T) {
		b := newBilling(t, s)
		path := b.approved(t, "refund")
		for _, step := range []string{"/claim", "/outcome"} {
			body := J{"succeeded": true}
			b.Owner.Post(t, path+step, body).Want(http.StatusForbidden, "code", "permission")
			b.Owner.Key(t, "Other", "write").Post(t, path+step, body).Want(http.StatusNotFound)
			b.Owner.Key(t, "Billing", "read").Post(t, path+step, body).Want(http.StatusForbidden, "code", "read-only")
			newBilling(t, s).app.Post(t, path+step, body).Want(http.StatusNotFound)
		}
		s.Exec(t, `UPDATE members SET role = 'viewer' WHERE org_id = $1`, b.ID)
		b.app.Post(t, path+"/claim", nil).Want(http.StatusForbidden, "code", "permission")
		s.Exec(t, `UPDATE members SET role = 'owner' WHERE org_id = $1`, b.ID)
		b.app.Post(t, path+"/claim", nil).Want(http.StatusOK)
	})

	t.Run("nothing but an approved action", func(t *testing.T) {
		b := newBilling(t, s)
		rejected := "/api/proposals/" + b.propose(t, "refund")
		b.Owner.Post(t, rejected+"/reject", J{}).Want(http.StatusOK)
		b.app.Post(t, rejected+"/claim", nil).Want(http.StatusConflict, "code", "not-approved")
		b.app.Change(t, J{"op": "action", "action": "REFUND", "payload": J{"order": "A-17"}}).Want(http.StatusForbidden, "because", "already-rejected")
		plan := b.app.Change(t, J{"op": "ask", "body": "May I?"}).Text("proposal_id")
		b.Owner.Approve(t, plan).Want(http.StatusOK)
		b.app.Post(t, "/api/proposals/"+plan+"/claim", nil).Want(http.StatusConflict, "code", "not-an-action")
	})

	t.Run("seven days hold at approval and at claim", func(t *testing.T) {
		b := newBilling(t, s)
		late, unclaimed := b.propose(t, "late"), b.propose(t, "unclaimed")
		if n := s.Count(t, `SELECT count(*) FROM proposals WHERE org_id = $1 AND expires_at = created_at + interval '7 days'`, b.ID); n != 2 {
			t.Fatalf("%d proposals last seven days", n)
		}
		digest := b.Owner.Digest(t, late)
		s.Exec(t, `UPDATE proposals SET expires_at = now() WHERE id = $1`, late)
		b.Owner.Post(t, "/api/proposals/"+late+"/approve", J{"digest": digest}).Want(http.StatusConflict, "code", "already-decided")
		b.app.Post(t, "/api/proposals/"+late+"/claim", nil).Want(http.StatusConflict, "code", "expired")

		b.Owner.Approve(t, unclaimed).Want(http.StatusOK)
		s.Exec(t, `UPDATE executions e SET due_at = now() FROM proposals p WHERE p.id = $1 AND e.proposal_id = p.id AND e.due_at = p.expires_at`, unclaimed)
		b.app.Post(t, "/api/proposals/"+unclaimed+"/claim", nil).Want(http.StatusConflict, "code", "expired")
	})
}

func TestOneClaimWinsAcrossServersAndACrash(t *testing.T) {
	t.Parallel()
	first := harness.Start(t)
	servers := []*harness.Server{first, first.Another(t)}
	b := newBilling(t, first)
	raced, kept := b.approved(t, "raced")+"/claim", b.approved(t, "kept")+"/claim"
	var won, lost atomic.Int32
	var claims sync.WaitGroup
	for i := range 24 {
		claims.Go(func() {
			switch answer, err := b.app.On(servers[i%2]).Try(t.Context(), http.MethodPost, raced, nil); {
			case err == nil && answer.Status == http.StatusOK:
				won.Add(1)
			case err == nil && answer.Text("code") == "already-claimed":
				lost.Add(1)
			}
		})
	}
	if claims.Wait(); won.Load() != 1 || lost.Load() != 23 {
		t.Fatalf("%d claims won and %d lost", won.Load(), lost.Load())
	}
	first.Kill()
	b.app.On(servers[1]).Post(t, raced, nil).Want(http.StatusConflict)
	b.app.On(servers[1]).Post(t, kept, nil).Want(http.StatusOK, "payload.order", "A-17")
}
