package agents

import (
	"fmt"
	"net/http"
	"testing"

	"countersign/e2e/harness"
)

// sharedTransactions counts the transactions that hold the decisions of several agents.
const sharedTransactions = `SELECT count(*) FROM (SELECT FROM events WHERE outcome <> '' GROUP BY xmin::text HAVING count(DISTINCT agent_id) > 1) shared`

func TestChangesThatShareATransactionAreDecidedApart(t *testing.T) {
	t.Parallel()
	server := twoServers(t)[0]
	servers := [2]*harness.Server{server, server}
	org := server.NewOrg(t, "on")
	org.Set(t, J{"session_budget": nil})
	revoked := org.Owner.Key(t, "Revoked", "write")
	org.Owner.Do(t, http.MethodDelete, "/api/tokens/"+revoked.ConnectionID, nil).Want(http.StatusOK)
	callers := []harness.Client{
		org.Owner.Key(t, "Writer", "write").Client, org.Owner.Key(t, "Proposer", "propose").Client, org.Owner.Key(t, "Reader", "read").Client,
		revoked.Client, org.Owner.Client,
	}
	rounds := 0
	harness.Eventually(t, "several agents have shared a transaction", func() bool {
		rounds++
		wantAnswers(t, atOnce(t, servers, 30, func(i int) (harness.Client, string, J) {
			return callers[i%len(callers)], "/api/changes", create(fmt.Sprintf("%d/%d/%d", i%len(callers), rounds, i))
		}), map[string]int{"200 write-mode": 6, "202 propose-only": 6, "403 read-only": 6, "401 unauthorized": 6, "200 person": 6})
		return server.Count(t, sharedTransactions) > 0
	})
	for query, want := range map[string]int{
		`SELECT count(*) FROM versions`: 12 * rounds,
		`SELECT count(*) FROM versions WHERE path LIKE '0/%' AND agent_id IS NOT NULL`: 6 * rounds,
		`SELECT count(*) FROM versions WHERE path LIKE '4/%' AND agent_id IS NULL`:     6 * rounds,
		`SELECT sum(pending) FROM agents`:                                              6 * rounds,
		// A person's mark holds to the end of the transaction, and would lift the database's guards for an agent.
		`SELECT count(*) FROM (SELECT FROM versions GROUP BY xmin::text HAVING count(agent_id) NOT IN (0, count(*))) mixed`: 0,
	} {
		if got := server.Count(t, query); got != want {
			t.Errorf("%s: %d, want %d", query, got, want)
		}
	}
}

func TestAWriteThatFailsTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	server := twoServers(t)[0]
	server.MayLogErrors = true
	// A sequence is not rolled back, so it tells whether a failure came after another's write in the same transaction.
	server.Exec(t, `CREATE SEQUENCE in_company;
		CREATE FUNCTION poison() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			PERFORM nextval('in_company') FROM versions WHERE xmin = pg_current_xact_id()::xid AND path LIKE 'good/%';
			RAISE EXCEPTION 'poisoned';
		END $$;
		CREATE TRIGGER poison BEFORE INSERT ON versions FOR EACH ROW WHEN (NEW.path LIKE 'bad/%') EXECUTE FUNCTION poison()`)
	org := server.NewOrg(t, "on")
	org.Set(t, J{"session_budget": 1_000_000})
	agent := org.Owner.Key(t, "Writer", "write")
	rounds := 0
	harness.Eventually(t, "a write has failed in company", func() bool {
		rounds++
		wantAnswers(t, atOnce(t, [2]*harness.Server{server, server}, 20, func(i int) (harness.Client, string, J) {
			return agent.Client, "/api/changes", create(fmt.Sprintf("%s/%d/%d", []string{"good", "good", "good", "bad"}[i%4], rounds, i))
		}), map[string]int{"200 write-mode": 15, "500 internal": 5})
		return server.Count(t, `SELECT count(*) FROM in_company WHERE is_called`) > 0
	})
	if stored, counted := versionsIn(t, org), server.Count(t, `SELECT sum(used) FROM budgets`); stored != 15*rounds || counted != stored {
		t.Errorf("%d writes were acknowledged; %d are stored and %d counted", 15*rounds, stored, counted)
	}
}
