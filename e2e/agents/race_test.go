package agents

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"countersign/e2e/harness"
)

// twoServers share one database, on which every write lingers before its commit, so that races have room to happen.
func twoServers(t *testing.T) [2]*harness.Server {
	t.Helper()
	first := harness.Start(t)
	first.Exec(t, `CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END $$;
		CREATE TRIGGER linger AFTER INSERT ON events FOR EACH ROW WHEN (NEW.agent_id IS NOT NULL) EXECUTE FUNCTION linger()`)
	return [2]*harness.Server{first, first.Another(t)}
}

// atOnce makes n calls together, alternating between the servers, and counts the answers by status and code.
func atOnce(t *testing.T, servers [2]*harness.Server, n int, call func(i int) (harness.Client, string, J)) map[string]int {
	t.Helper()
	var mu sync.Mutex
	var calls sync.WaitGroup
	answers, start := map[string]int{}, make(chan struct{})
	for i := range n {
		client, path, body := call(i)
		calls.Go(func() {
			<-start
			response, err := client.On(servers[i%2]).Try(t.Context(), http.MethodPost, path, body)
			if err != nil {
				t.Error(err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			if because := response.Text("because"); because != "" {
				answers[fmt.Sprint(response.Status, " ", because)]++
			} else {
				answers[fmt.Sprint(response.Status, " ", response.Text("code"))]++
			}
		})
	}
	close(start)
	calls.Wait()
	return answers
}

func wantAnswers(t *testing.T, got, want map[string]int) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("answers: %v, want %v", got, want)
	}
}

func create(path string) J { return J{"op": "create", "path": path, "body": "text"} }

func versionsIn(t *testing.T, org *harness.Org) int {
	t.Helper()
	return org.Server.Count(t, `SELECT count(*) FROM versions WHERE org_id = $1`, org.ID)
}

func TestNoDirectWriteCommitsOnceAStopHasReturned(t *testing.T) {
	t.Parallel()
	servers := twoServers(t)
	for name, stop := range map[string]func(*testing.T, *harness.Org, *harness.Person, *harness.Agent){
		"off": func(t *testing.T, org *harness.Org, _ *harness.Person, _ *harness.Agent) {
			org.Owner.Patch(t, "/api/orgs/"+org.ID+"/agent-writes", J{"mode": "off"}).Want(200)
		},
		"revocation": func(t *testing.T, org *harness.Org, _ *harness.Person, agent *harness.Agent) {
			org.Owner.Do(t, http.MethodDelete, "/api/tokens/"+agent.ConnectionID, nil).Want(200)
		},
		"a Never rule": func(t *testing.T, org *harness.Org, _ *harness.Person, _ *harness.Agent) {
			org.Administer(t, "set_rule", J{"verdict": "never", "op": "create"})
		},
		"removal of its person": func(t *testing.T, org *harness.Org, person *harness.Person, _ *harness.Agent) {
			org.Administer(t, "set_member", J{"account_id": person.ID, "remove": true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 3 {
				org := servers[0].NewOrg(t, "on")
				org.Set(t, J{"session_budget": nil})
				person := org.Member(t, "editor")
				agent := person.Key(t, "Writer", "write")
				var writers sync.WaitGroup
				var applied atomic.Int64
				for writer := range 12 {
					writers.Go(func() { hammer(t, agent.On(servers[writer%2]), writer, &applied) })
				}
				harness.Eventually(t, "writes are landing", func() bool { return applied.Load() >= 24 })
				stop(t, org, person, agent)
				atReturn := versionsIn(t, org)
				writers.Wait()
				if later := versionsIn(t, org); later != atReturn || int64(later) != applied.Load() {
					t.Fatalf("%d versions when the stop returned, %d later, %d acknowledged", atReturn, later, applied.Load())
				}
			}
		})
	}
}

// hammer creates records until one is not applied.
func hammer(t *testing.T, client harness.Client, writer int, applied *atomic.Int64) {
	for n := range 5000 {
		response, err := client.Try(context.Background(), http.MethodPost, "/api/changes", create(fmt.Sprintf("load/%d/%d", writer, n)))
		if err != nil || response.Status >= 500 {
			t.Errorf("a writer failed: %v %v", err, response)
		}
		if err != nil || response.Status != 200 {
			return
		}
		applied.Add(1)
	}
	t.Error("a writer was never stopped")
}

func TestRacesHaveOneWinnerAndLimitsAreExact(t *testing.T) {
	t.Parallel()
	servers := twoServers(t)
	start := func(t *testing.T, settings J) (*harness.Org, *harness.Agent) {
		org := servers[0].NewOrg(t, "on")
		agent := org.Owner.Key(t, "Writer", "write")
		org.Set(t, settings)
		return org, agent
	}
	wantVersions := func(t *testing.T, org *harness.Org, want int) {
		if got := versionsIn(t, org); got != want {
			t.Errorf("%d versions, want %d", got, want)
		}
	}

	t.Run("twenty approvals apply once", func(t *testing.T) {
		org, agent := start(t, J{"agent_writes": "off"})
		proposal := agent.Create(t, "notes/a", "text").Want(202).Text("proposal_id")
		digest := org.Owner.Digest(t, proposal)
		wantAnswers(t, atOnce(t, servers, 20, func(int) (harness.Client, string, J) {
			return org.Owner.Client, "/api/proposals/" + proposal + "/approve", J{"digest": digest}
		}), map[string]int{"200 approved": 1, "409 already-decided": 19})
		wantVersions(t, org, 1)
	})
	t.Run("twenty creates at one path make one record", func(t *testing.T) {
		org, agent := start(t, J{})
		wantAnswers(t, atOnce(t, servers, 20, func(i int) (harness.Client, string, J) {
			return agent.Client, "/api/changes", J{"op": "create", "path": []string{"notes/a", "Notes/A/"}[i%2], "body": fmt.Sprint(i)}
		}), map[string]int{"200 write-mode": 1, "202 taken-address": 19})
		wantVersions(t, org, 1)
	})
	t.Run("twenty edits of one version apply one", func(t *testing.T) {
		org, agent := start(t, J{})
		sha := org.Owner.Create(t, "notes/a", "text").Text("sha")
		wantAnswers(t, atOnce(t, servers, 20, func(i int) (harness.Client, string, J) {
			return agent.Client, "/api/changes", J{"op": "update", "path": "notes/a", "expected_sha": sha, "body": fmt.Sprint(i)}
		}), map[string]int{"200 write-mode": 1, "202 stale-edit": 19})
		wantVersions(t, org, 2)
	})
	t.Run("64 writers land a budget of 25", func(t *testing.T) {
		org, agent := start(t, J{})
		keys := []*harness.Agent{agent, agent.Key(t, "Writer", "write"), agent.Key(t, "Writer", "write")}
		wantAnswers(t, atOnce(t, servers, 64, func(i int) (harness.Client, string, J) {
			return keys[i%3].Client, "/api/changes", create(fmt.Sprint("notes/", i))
		}), map[string]int{"200 write-mode": 25, "202 session-budget": 39})
		wantVersions(t, org, 25)
	})
	t.Run("a daily limit spans an agent's connections", func(t *testing.T) {
		org, agent := start(t, J{"daily_limit": 10})
		keys := []*harness.Agent{agent, org.Owner.Key(t, "writer", "write"), org.Owner.Key(t, "WRITER ", "write")}
		wantAnswers(t, atOnce(t, servers, 40, func(i int) (harness.Client, string, J) {
			return keys[i%3].Client, "/api/changes", create(fmt.Sprint("notes/", i))
		}), map[string]int{"200 write-mode": 10, "202 daily-limit": 30})
	})
	t.Run("the pending limit", func(t *testing.T) {
		org, agent := start(t, J{"agent_writes": "off", "pending_limit": 7})
		wantAnswers(t, atOnce(t, servers, 40, func(i int) (harness.Client, string, J) {
			return agent.Client, "/api/changes", create(fmt.Sprint("notes/", i))
		}), map[string]int{"202 agent-writes-off": 7, "403 queue-full": 33})
		org.Owner.Get(t, "/api/agents/"+agent.ID).Want(200, "pending", "7")
	})
	t.Run("a repeated change is one proposal", func(t *testing.T) {
		org, agent := start(t, J{"agent_writes": "off"})
		atOnce(t, servers, 20, func(i int) (harness.Client, string, J) {
			return agent.Client, "/api/changes", []J{create("notes/a"), {"op": "ask", "body": "May I?"}}[i/10]
		})
		org.Owner.Get(t, "/api/proposals").Want(200, "items.#", "2")
	})
	t.Run("an idempotency key applies once", func(t *testing.T) {
		org, agent := start(t, J{})
		wantAnswers(t, atOnce(t, servers, 20, func(int) (harness.Client, string, J) {
			return agent.With("Idempotency-Key", "once"), "/api/changes", create("notes/a")
		}), map[string]int{"200 write-mode": 20})
		wantVersions(t, org, 1)
	})
	t.Run("two owners cannot demote each other", func(t *testing.T) {
		org, _ := start(t, J{})
		owners := []*harness.Person{org.Owner, org.Member(t, "owner")}
		wantAnswers(t, atOnce(t, servers, 2, func(i int) (harness.Client, string, J) {
			return owners[i].Client, "/api/changes", J{"op": "set_member", "payload": J{"account_id": owners[i].ID, "role": "editor"}}
		}), map[string]int{"200 person": 1, "409 last-owner": 1})
	})
	t.Run("an edit racing an approval never posts an unapproved version", func(t *testing.T) {
		org, agent := start(t, J{"session_budget": nil})
		for round := range 12 {
			path := fmt.Sprint("invoices/", round)
			sha := agent.Create(t, path, "approved text").Want(200).Text("sha")
			post := J{"op": "post", "path": path, "expected_sha": sha}
			client, route, body := agent.Client, "/api/changes", post
			if round%2 == 0 {
				org.Owner.Post(t, "/api/approvals", J{"path": path, "sha": sha}).Want(200)
			} else {
				proposal := agent.Change(t, post).Want(202).Text("proposal_id")
				client, route, body = org.Owner.Client, "/api/proposals/"+proposal+"/approve", J{"digest": org.Owner.Digest(t, proposal)}
			}
			atOnce(t, servers, 2, func(i int) (harness.Client, string, J) {
				if i == round/2%2 {
					return client, route, body
				}
				return agent.Client, "/api/changes", J{"op": "update", "path": path, "expected_sha": sha, "body": "slipped in"}
			})
			record := agent.Read(t, path)
			if state := record.Text("status") + " " + record.Text("body"); state != "posted approved text" && state != "draft slipped in" {
				t.Fatalf("round %d left %q", round, state)
			}
		}
	})
}
