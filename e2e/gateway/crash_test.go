package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

// moveTo has the org's callers use another server.
func (f *fronted) moveTo(server *harness.Server) {
	f.Server, f.Owner.Client, f.agent.Client = server, f.Owner.On(server), f.agent.On(server)
}

// crash kills the server, starts another, and stands in for the wait until the dead one's leases run out.
func (f *fronted) crash(t *testing.T) {
	t.Helper()
	f.Server.Kill()
	harness.Eventually(t, "the dead server's transactions have ended", func() bool {
		return f.Server.Count(t, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND backend_xid IS NOT NULL AND backend_type = 'client backend'`) == 0
	})
	f.Server.Exec(t, `UPDATE executions SET due_at = now() WHERE state = 'started'`)
	f.moveTo(f.Server.Another(t, upstreamtest.Flags...))
}

func TestACrashMidCallIsUnknownAndQueuedCallsSurviveIt(t *testing.T) {
	t.Parallel()
	f := front(t, harness.Start(t, upstreamtest.Flags...), upstreamtest.Options{})
	f.Set(t, J{"agent_posting": "autopilot"})
	second := f.Owner.Key(t, "Mailer", "write")
	held, next := f.propose(t, "mail_erase", J{"do": "hold"}), f.propose(t, "mail_erase", J{"text": "next"})
	late, pending := f.propose(t, "mail_erase", J{"text": "late"}), f.propose(t, "mail_erase", J{"text": "pending"})
	revoked := second.Tool(t, "mail_erase", J{"text": "revoked"}).Text("proposal_id")
	for _, proposal := range []string{held, next, late, revoked} {
		f.Owner.Approve(t, proposal).Want(200)
	}
	f.awaitCalls(t, 1)
	var client sync.WaitGroup
	client.Go(func() { _, _ = tryTool(t.Context(), f.agent.Client, "mail_send", J{"do": "hold"}) })
	f.awaitCalls(t, 2)
	f.Owner.Get(t, "/api/proposals/"+next).Want(200, "execution.state", "queued")
	f.Server.Exec(t, `UPDATE executions SET due_at = due_at - interval '24 hours' WHERE proposal_id = $1`, late)
	f.Owner.Do(t, http.MethodDelete, "/api/tokens/"+second.ConnectionID, nil).Want(200)
	f.Server.Kill()
	client.Wait()
	f.crash(t)

	f.collect(t, held).Want(200, "execution.state", "unknown").Has("may or may not have happened")
	f.Owner.Get(t, "/api/proposals/"+held).Want(200, "preview.sections.0.title", "Outcome: unknown")
	f.agent.Tool(t, "mail_send", J{"do": "hold"}).Want(400, "state", "unknown")
	f.collect(t, next).Want(200, "execution.state", "succeeded")
	f.collect(t, late).Want(200, "execution.state", "expired")
	f.collect(t, revoked).Want(200, "execution.state", "failed").Has("was not made", "revoked")
	f.Owner.Approve(t, pending).Want(200)
	f.collect(t, pending).Want(200, "execution.state", "succeeded")
	f.wantCalls(t, `erase {"do":"hold"}`, `send {"do":"hold"}`, `erase {"text":"next"}`, `erase {"text":"pending"}`)
}

// Each round kills the server at another moment in a stream of approvals.
func TestKillingTheServerAroundApprovalsNeverRepeatsOrLosesOne(t *testing.T) {
	t.Parallel()
	f := front(t, harness.Start(t, upstreamtest.Flags...), upstreamtest.Options{})
	var proposals []string
	for round := range 8 {
		digests := map[string]string{}
		for range 5 {
			proposal := f.propose(t, "mail_send", J{"n": len(proposals)})
			proposals, digests[proposal] = append(proposals, proposal), f.Owner.Digest(t, proposal)
		}
		f.agent.Tool(t, "mail_look", J{}).Want(200)
		var reviewer sync.WaitGroup
		owner := f.Owner.Client
		reviewer.Go(func() {
			for proposal, digest := range digests {
				_, _ = owner.Try(t.Context(), http.MethodPost, "/api/proposals/"+proposal+"/approve", J{"digest": digest}) // the kill may cut it off
			}
		})
		time.Sleep(time.Duration(round*round) * time.Millisecond)
		f.crash(t)
		reviewer.Wait()
		for proposal := range digests {
			if f.Owner.Get(t, "/api/proposals/"+proposal).Want(200).Text("state") == "pending" {
				f.Owner.Approve(t, proposal).Want(200)
			}
			f.collect(t, proposal)
		}
	}
	states := map[string]int{}
	for n, proposal := range proposals {
		state := f.collect(t, proposal).Want(200, "state", "approved").Text("execution.state")
		made := len(slices.DeleteFunc(f.mail.Calls(), func(call string) bool { return call != fmt.Sprintf(`send {"n":%d}`, n) }))
		if states[state]++; made > 1 || state != "unknown" && (state != "succeeded" || made != 1) {
			t.Errorf("call %d is %s and was made %d times", n, state, made)
		}
	}
	t.Logf("outcomes: %v", states)
}

func TestTwoServersMakeEachApprovedCallOnceAndInOrder(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, upstreamtest.Flags...)
	servers := []*harness.Server{first, first.Another(t, upstreamtest.Flags...)}
	f := front(t, first, upstreamtest.Options{})
	var want []string
	var proposal string
	for n := range 20 {
		proposal, want = f.propose(t, "mail_send", J{"n": n}), append(want, fmt.Sprintf(`send {"n":%d}`, n))
		approval := J{"digest": f.Owner.Digest(t, proposal)}
		var reviewers sync.WaitGroup
		for _, server := range servers {
			reviewers.Go(func() {
				_, _ = f.Owner.On(server).Try(t.Context(), http.MethodPost, "/api/proposals/"+proposal+"/approve", approval)
			})
		}
		reviewers.Wait()
	}
	f.collect(t, proposal).Want(200, "execution.state", "succeeded")
	f.wantCalls(t, want...)
}

func TestAServerKeepsALongCallAliveAndFinishesItWhenStopping(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, upstreamtest.Flags...)
	f := front(t, first, upstreamtest.Options{})
	held := f.propose(t, "mail_send", J{"do": "hold"})
	f.Owner.Approve(t, held).Want(200)
	f.awaitCalls(t, 1)
	harness.Eventually(t, "its lease is extended", func() bool {
		return first.Count(t, `SELECT count(*) FROM executions WHERE due_at > started_at + interval '16 seconds'`) == 1
	})
	var stopping sync.WaitGroup
	stopping.Go(func() { first.Stop() })
	f.moveTo(first.Another(t, upstreamtest.Flags...))
	f.mail.Release()
	stopping.Wait()
	f.collect(t, held).Want(200, "execution.state", "succeeded")
	f.wantCalls(t, `send {"do":"hold"}`)
}

func TestAnApprovedCallsResultOutlastsAnOutageOfTheDatabase(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, upstreamtest.Flags...)
	f := front(t, server, upstreamtest.Options{})
	held := f.propose(t, "mail_send", J{"do": "hold"})
	f.Owner.Approve(t, held).Want(200)
	f.awaitCalls(t, 1)
	// A sequence counts even the attempts that are rolled back.
	server.Exec(t, `CREATE SEQUENCE attempts;
		CREATE FUNCTION away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('attempts') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NEW; END $$;
		CREATE TRIGGER away BEFORE UPDATE OF result ON executions FOR EACH ROW EXECUTE FUNCTION away()`)
	f.mail.Release()
	f.collect(t, held).Want(200, "execution.state", "succeeded", "execution.result.structuredContent.do", "hold")
	if attempts := server.Count(t, `SELECT last_value FROM attempts`); attempts != 2 {
		t.Errorf("the outcome was stored in %d attempts, want 2", attempts)
	}
	f.wantCalls(t, `send {"do":"hold"}`)
}
