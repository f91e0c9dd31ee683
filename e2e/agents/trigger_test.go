package agents

import (
	"strings"
	"testing"

	"countersign/e2e/harness"
)

func TestTheDatabaseRefusesWhatGoesRoundTheGate(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	s := newStage(t, server)
	owner := s.org.Owner
	owner.Change(t, J{"op": "post", "path": "docs/posted", "body": "Final."}).Want(200)
	approvedSHA := owner.Create(t, "docs/approved", "As approved.").Text("sha")
	owner.Post(t, "/api/approvals", J{"path": "docs/approved", "sha": approvedSHA}).Want(200)
	owner.Post(t, "/api/approvals", J{"path": "docs/voided", "sha": owner.Create(t, "docs/voided", "Same.").Text("sha")}).Want(200)
	owner.Update(t, "docs/voided", "", "Other.").Want(200)
	owner.Update(t, "docs/voided", "", "Same.").Want(200)
	s.agent.Change(t, s.on("delete", nil)).Want(202)

	names := strings.NewReplacer("AGENT", "'"+s.agent.ID+"'", "CONNECTION", "'"+s.agent.ConnectionID+"'", "OWNER", "'"+owner.ID+"'", "EDITOR", "'"+s.person.ID+"'")
	// next copies a record's newest version as its next one, citing whatever approval the record has.
	next := func(path, status, body, agent string) string {
		return `INSERT INTO versions (record_id, version, org_id, change_id, op, path, kind, body, fields, status, visibility, sha, deleted,
				lineage, parent, unverified_since, account_id, agent_id, connection_id, approval_id, created_at)
			SELECT record_id, version + 1, org_id, gen_random_uuid(), 'post', path, kind, ` + body + `, fields, '` + status + `', visibility, sha, false,
				version + 1, version, 0, account_id, ` + agent + `, CONNECTION, (SELECT id FROM approvals a WHERE a.record_id = v.record_id), now()
			FROM versions v WHERE path = '` + path + `' ORDER BY version DESC LIMIT 1`
	}
	const approve = `INSERT INTO approvals (id, org_id, account_id, created_at) SELECT gen_random_uuid(), id, OWNER, now() FROM orgs`
	as := func(person string) string { return `SELECT set_config('countersign.person', ` + person + `, true); ` }
	const autopilot = `UPDATE orgs SET agent_posting = 'autopilot'; `

	for _, attempt := range []struct{ name, sql, refusal string }{
		{"post with no approval", next("docs/a", "posted", "body", "AGENT"), "approval_required"},
		{"post without saying who", next("docs/a", "posted", "body", "NULL"), "approval_required"},
		{"post other text than was approved", next("docs/approved", "posted", "'Altered.'", "AGENT"), "approval_required"},
		{"post on a voided approval", next("docs/voided", "posted", "body", "AGENT"), "approval_required"},
		{"post what was approved", next("docs/approved", "posted", "body", "AGENT"), ""},
		{"post in autopilot", as("OWNER") + autopilot + next("docs/a", "posted", "body", "AGENT"), ""},
		{"post in autopilot while off", as("OWNER") + autopilot + `UPDATE orgs SET agent_writes = NULL; ` + next("docs/a", "posted", "body", "AGENT"), "approval_required"},
		{"mark a record posted", `UPDATE records SET status = 'posted' WHERE path = 'docs/a'`, "approval_required"},
		{"mark a version posted", `UPDATE versions SET status = 'posted' WHERE path = 'docs/a'`, "posted_immutable"},
		{"approve as an agent", approve, "approval_by_a_person"},
		{"approve in another's name", as("EDITOR") + approve, "approval_by_a_person"},
		{"approve as a person", as("OWNER") + approve, ""},
		{"mark a proposal approved", `UPDATE proposals SET state = 'approved'`, "approval_by_a_person"},
		{"move an approval", `UPDATE approvals SET record_version = record_version + 2`, "approval_immutable"},
		{"loosen Agent posting", autopilot, "loosened_by_a_person"},
		{"loosen as an editor", as("EDITOR") + autopilot, "loosened_by_a_person"},
		{"leave review only", `UPDATE orgs SET agent_posting = 'review_only'; UPDATE orgs SET agent_posting = 'review'`, "loosened_by_a_person"},
		{"turn Agent writes on", `UPDATE orgs SET agent_writes = NULL; UPDATE orgs SET agent_writes = 'on'`, "loosened_by_a_person"},
		{"turn Verification off", `UPDATE orgs SET verification = 'off'`, "loosened_by_a_person"},
		{"give a key autopilot", `UPDATE connections SET posting_mode = 'autopilot'`, "loosened_by_a_person"},
		{"tighten", `UPDATE orgs SET agent_writes = 'off', agent_posting = 'review_only'`, ""},
		{"alter a posted version", as("OWNER") + `UPDATE versions SET body = 'x' WHERE status = 'posted'`, "posted_immutable"},
		{"delete a posted version", `DELETE FROM versions WHERE status = 'posted'`, "posted_immutable"},
		{"add a version to a posted record", next("docs/posted", "draft", "'x'", "NULL"), "posted_immutable"},
		{"unpost", `UPDATE records SET status = 'draft' WHERE status = 'posted'`, "posted_immutable"},
		{"delete a posted record", `UPDATE records SET deleted = true WHERE status = 'posted'`, "posted_immutable"},
		{"empty the versions", `TRUNCATE versions CASCADE`, "posted_immutable"},
		{"edit the trail", `UPDATE events SET action = 'x'`, "trail_append_only"},
		{"delete from the trail", `DELETE FROM events`, "trail_append_only"},
		{"empty the trail", `TRUNCATE events CASCADE`, "trail_append_only"},
	} {
		tx, err := server.DB.People.Begin(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_, err = tx.Exec(t.Context(), names.Replace(attempt.sql))
		if (err == nil) != (attempt.refusal == "") || err != nil && !strings.Contains(err.Error(), "ERROR: "+attempt.refusal) {
			t.Errorf("%s: %v, want %q", attempt.name, err, attempt.refusal)
		}
		if err := tx.Rollback(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
