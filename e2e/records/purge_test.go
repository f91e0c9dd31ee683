package records

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/e2e/harness"
)

func texts(t *testing.T, s *harness.Server, sql string) []string {
	t.Helper()
	rows, _ := s.DB.People.Query(t.Context(), sql) // collecting gives its error
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// tablesWith names the tables, and the planner's statistics, that hold a text as it is or as bytes.
func tablesWith(t *testing.T, s *harness.Server, text string) (holders []string) {
	t.Helper()
	for _, table := range append(texts(t, s, `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'`), "pg_stats") {
		if s.Count(t, `SELECT count(*) FROM `+table+` t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0`, text, hex.EncodeToString([]byte(text))) > 0 {
			holders = append(holders, table)
		}
	}
	return holders
}

func TestPurgeLeavesNothingToTestAGuessAgainst(t *testing.T) {
	t.Parallel()
	const secret = "xyzzy"
	s := harness.Start(t)
	o := s.NewOrg(t, "on")
	owner, clerk := o.Owner.Client, o.Owner.Key(t, "Clerk", "write").Client
	keyed := func(c harness.Client, key string) harness.Client { return c.With("Idempotency-Key", key) }
	propose := func(key string, change J) string {
		change["note"] = secret
		return keyed(clerk, key).Change(t, change).Want(202).Text("proposal_id")
	}
	owner.Post(t, "/api/rules", J{"verdict": "ask", "op": "post", "approvers": 2}).Want(201)
	owner.Approve(t, propose("posting", J{"op": "post", "path": "docs/a", "body": secret + " posted"})).Want(202)
	create := J{"op": "create", "path": "docs/a", "body": secret, "fields": J{"word": secret}}
	first := do(t, keyed(clerk, "create"), create)
	do(t, keyed(owner, "approve"), J{"op": "approve_draft", "path": "docs/a", "expected_sha": first})
	blind := J{"op": "update", "path": "docs/a", "body": secret + " overwritten"}
	owner.Post(t, "/api/proposals/"+propose("blind", blind)+"/reject", J{"note": secret}).Want(200)
	keyed(clerk, "blind again").Change(t, blind).Want(403, "note", secret)
	edited := keyed(clerk, "edit").Update(t, "docs/a", first, secret+" edited").Want(200)
	do(t, keyed(owner, "undo"), J{"op": "undo", "payload": J{"change_id": edited.Text("change_id")}})
	owner.Create(t, "docs/other", "Other.").Want(200)
	propose("merge", J{"op": "merge", "path": "docs/other", "to": "docs/a", "body": secret + " merged"})
	last := owner.Approve(t, propose("move", J{"op": "move", "path": "docs/a", "to": "docs/b"})).Want(200).Text("sha")
	owner.Get(t, "/api/records?q="+secret).Want(200, "items.#", "1")

	traces := append(texts(t, s, `SELECT sha FROM versions WHERE path <> 'docs/other' UNION SELECT posted_sha FROM approvals WHERE posted_sha IS NOT NULL
		UNION SELECT encode(request, 'hex') FROM idempotency_keys UNION SELECT encode(salt, 'hex') FROM records WHERE path = 'docs/b'
		UNION SELECT encode(unnest(ARRAY[fingerprint, salt]), 'hex') FROM proposals`), secret)
	if found := tablesWith(t, s, secret); !slices.Contains(found, "versions") || !slices.Contains(found, "idempotency_keys") {
		t.Fatalf("before the purge, the search finds the text only in %v", found)
	}
	unrelated := J{"op": "create", "path": "docs/unrelated"}
	kept := do(t, keyed(clerk, "unrelated"), unrelated)
	s.Exec(t, `ANALYZE`)

	do(t, keyed(owner, "purge"), J{"op": "purge", "path": "docs/b", "expected_sha": last})
	for _, trace := range traces {
		if found := tablesWith(t, s, trace); found != nil {
			t.Errorf("%v still hold %s", found, trace)
		}
	}
	// The purge's own key answers alike to a right guess at the sha and a wrong one.
	for _, sha := range []string{last, first} {
		do(t, keyed(owner, "purge"), J{"op": "purge", "path": "docs/b", "expected_sha": sha})
	}
	keyed(clerk, "create").Change(t, create).Want(422, "code", "idempotency-key-reused").Has("purge")
	owner.Read(t, "docs/a").Want(404)
	keyed(clerk, "unrelated").Change(t, unrelated).Want(200, "sha", kept)
}
