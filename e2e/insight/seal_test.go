package insight

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
	"countersign/internal/id"
)

const insertEvent = `INSERT INTO events (org_id, id, at, action, session, op, target, outcome, because, tool)
	VALUES ($1, $2, $3, 'straggler', '', '', '', '', '', '')`

// verify runs the command with no server to call. want is a part of its complaint, or empty if it must have none.
func verify(t *testing.T, export, checkpoint, want string, more ...string) {
	t.Helper()
	args := append([]string{"audit", "verify", harness.TempFile(t, "trail.jsonl", export), "--checkpoint", harness.TempFile(t, "checkpoint.txt", checkpoint)}, more...)
	out := harness.Run(t, nil, args...)
	if (out.Exit == 0) != (want == "") || !strings.Contains(out.Stderr, want) || strings.HasPrefix(out.Stdout, "Intact") != (want == "") {
		t.Errorf("verify: exit %d, %q and %q; want the complaint %q", out.Exit, out.Stdout, out.Stderr, want)
	}
}

func sealedOrg(t *testing.T, server *harness.Server) (org *harness.Org, checkpoint string) {
	t.Helper()
	org = server.NewOrg(t, "on")
	agent := org.Owner.Key(t, "Writer", "write")
	for i := range 6 {
		agent.Create(t, "notes/n"+strconv.Itoa(i), "Secret text").Want(http.StatusOK)
		settle(t, org)
	}
	return org, run(t, org, "audit", "checkpoint")
}

// tamper does what only the database's owner can.
func tamper(t *testing.T, org *harness.Org, sql string) {
	t.Helper()
	org.Server.Exec(t, "SET LOCAL session_replication_role = replica; "+strings.ReplaceAll(sql, "ORG", "org_id = '"+org.ID+"'"))
}

func unsealed(t *testing.T, org *harness.Org) int {
	t.Helper()
	return org.Server.Count(t, `SELECT count(*) FROM events e WHERE org_id = $1
		AND NOT EXISTS (SELECT FROM seal_leaves WHERE org_id = $1 AND event_id = e.id)`, org.ID)
}

// rehash gives an altered line the hash that fits it.
func rehash(t *testing.T, line string) string {
	t.Helper()
	var leaf struct {
		Hash  string
		Event json.RawMessage
	}
	if err := json.Unmarshal([]byte(line), &leaf); err != nil {
		t.Fatal(err)
	}
	return strings.Replace(line, leaf.Hash, tlog.RecordHash(leaf.Event).String(), 1)
}

func TestAlteredExports(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org, checkpoint := sealedOrg(t, server)
	org.Owner.Create(t, "notes/later", "Text").Want(http.StatusOK)
	export := run(t, org, "audit", "export")
	lines := slices.Collect(strings.Lines(export))
	fifth := fmt.Sprintf("event 5 (%s) ", org.Owner.Get(t, "/api/audit?target=notes/n2").Text("items.0.id"))
	with := func(at int, others ...string) string {
		return strings.Join(slices.Concat(lines[:at-1], others, lines[at:]), "")
	}
	edited := strings.ReplaceAll(lines[4], "notes/n2", "notes/xx")
	_, otherCheckpoint := sealedOrg(t, server)

	for name, c := range map[string]struct{ export, checkpoint, want string }{
		"whole":                        {export, checkpoint, ""},
		"as Windows saves them":        {"\ufeff" + strings.ReplaceAll(export, "\n", "\r\n"), "\ufeff" + strings.ReplaceAll(checkpoint, "\n", " \r\n"), ""},
		"a checkpoint saved as JSON":   {export, run(t, org, "audit", "checkpoint", "--json"), ""},
		"edited":                       {with(5, edited), checkpoint, fifth + "was edited"},
		"edited with its hash":         {with(5, rehash(t, edited)), checkpoint, fifth + "is not what the checkpoint covers"},
		"edited after the checkpoint":  {with(9, rehash(t, strings.ReplaceAll(lines[8], "later", "other"))), checkpoint, "event 9 ("},
		"removed":                      {with(5), checkpoint, "event 5 was removed"},
		"removed and renumbered":       {with(5, strings.Replace(lines[5], `"position":6`, `"position":5`, 1)), checkpoint, "event 5 ("},
		"reordered":                    {strings.Join(slices.Concat(lines[:4], lines[5:6], lines[4:5], lines[6:]), ""), checkpoint, "event 5 was removed or reordered"},
		"cut short":                    {strings.Join(lines[:7], ""), checkpoint, "event 8 is missing: the trail is cut short"},
		"cut within a line":            {export[:len(export)-20], checkpoint, "event 9 cannot be read"},
		"empty":                        {"", checkpoint, "event 1 is missing"},
		"added to":                     {export + strings.Replace(lines[0][:strings.Index(lines[0], `}}`)+2], `"position":1`, `"position":10`, 1) + "}", checkpoint, "event 10 "},
		"against another org's":        {export, otherCheckpoint, "another org"},
		"against an altered statement": {export, strings.Replace(checkpoint, "\n8\n", "\n7\n", 1), "its signature does not fit"},
		"against no checkpoint":        {export, "hello", "it is not a checkpoint"},
	} {
		t.Run(name, func(t *testing.T) { verify(t, c.export, c.checkpoint, c.want) })
	}
	verify(t, export, checkpoint, "", "--key", org.Owner.Get(t, "/api/audit/checkpoint").Text("key"))
	verify(t, export, checkpoint, "signed by another key", "--key", "countersign+00000000+AAAA")
}

func TestSeal(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)

	for name, c := range map[string]struct{ sql, want string }{
		"an event edited in the database": {`UPDATE events SET because = 'approved' WHERE ORG AND target = 'notes/n2'`, "was edited"},
		"an event removed from it":        {`DELETE FROM events WHERE ORG AND target = 'notes/n2'`, "event 5 was removed from the database"},
		"events reordered in it":          {`UPDATE seal_leaves SET position = -position WHERE ORG AND position IN (4, 5); UPDATE seal_leaves SET position = 9 + position WHERE ORG AND position < 0`, "event 4 ("},
		"a trail cut short and resealed":  {`DELETE FROM events WHERE ORG AND target = 'notes/n5'; DELETE FROM seal_leaves WHERE ORG; DELETE FROM seals WHERE ORG`, "event 8 is missing"},
		"a trail rewritten and resealed":  {`UPDATE events SET target = 'x' WHERE ORG AND target = 'notes/n2'; DELETE FROM seal_leaves WHERE ORG; DELETE FROM seals WHERE ORG`, "rewritten and sealed again"},
	} {
		t.Run(name, func(t *testing.T) {
			org, checkpoint := sealedOrg(t, server)
			tamper(t, org, c.sql)
			verify(t, run(t, org, "audit", "export"), checkpoint, c.want)
		})
	}

	t.Run("a purge leaves it valid", func(t *testing.T) {
		org, checkpoint := sealedOrg(t, server)
		org.Owner.Change(t, J{"op": "purge", "path": "notes/n2"}).Want(http.StatusOK)
		export := run(t, org, "audit", "export")
		if strings.Contains(export, "Secret text") || !strings.Contains(export, `"op":"purge"`) {
			t.Errorf("the export must hold the purge and no content:\n%s", export)
		}
		verify(t, export, checkpoint, "")
	})

	t.Run("with a new key, only a new checkpoint vouches for new events", func(t *testing.T) {
		first := harness.Start(t)
		org, checkpoint := sealedOrg(t, first)
		first.Stop()
		first.DataDir = t.TempDir()
		org.Owner.URL = first.Another(t).URL
		org.Owner.Create(t, "notes/later", "Text").Want(http.StatusOK)
		export := run(t, org, "audit", "export")
		verify(t, export, checkpoint, "signed by no checkpoint with the saved one's key")
		verify(t, export, run(t, org, "audit", "checkpoint"), "")
	})

	t.Run("neither events nor leaves can be changed", func(t *testing.T) {
		for _, sql := range []string{`UPDATE events SET target = ''`, `DELETE FROM events`, `UPDATE seal_leaves SET hash = ''`, `TRUNCATE seal_leaves`} {
			if _, err := server.DB.People.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "trail_append_only") {
				t.Errorf("%s: %v", sql, err)
			}
		}
	})

	t.Run("it covers every column of an event", func(t *testing.T) {
		if columns := server.Count(t, `SELECT count(*) FROM information_schema.columns WHERE table_name = 'events'`); columns != 21 {
			t.Errorf("events has %d columns; a leaf holds 21", columns)
		}
	})

	t.Run("it is for owners and admins", func(t *testing.T) {
		org, checkpoint := sealedOrg(t, server)
		editor := org.Member(t, change.Editor)
		for _, path := range []string{"/api/audit/checkpoint", "/api/audit/sealed"} {
			editor.Get(t, path).Want(http.StatusForbidden)
			org.Owner.Key(t, "Writer", "write").Get(t, path).Want(http.StatusForbidden)
		}
		pages.SignIn(t, editor).Get(t, "/o/"+org.ID+"/activity/seal/export").Want(http.StatusForbidden, "only an owner or admin")
		page := pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/activity").Follow("Sealed trail").Want(http.StatusOK, "covers 10 events")
		export := page.Follow("Download trail").Body
		verify(t, export, checkpoint, "")
		verify(t, export, page.Follow("Download checkpoint").Body, "")
	})
}

func TestEventsThatCommitOutOfOrder(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	second := server.Another(t)
	org := server.NewOrg(t, "on")
	org.Set(t, J{"session_budget": nil})
	agent := org.Owner.Key(t, "Writer", "write")

	slow, err := server.DB.People.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer slow.Rollback(t.Context())
	early := id.New[id.Event]()
	if _, err := slow.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
		t.Fatal(err)
	}
	if _, err := slow.Exec(t.Context(), insertEvent, org.ID, early, time.Now()); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			client := []harness.Client{agent.Client, agent.On(second)}[w%2]
			for n := range 25 {
				if _, err := client.Try(t.Context(), http.MethodPost, "/api/changes", J{"op": "create", "path": fmt.Sprintf("n/%d-%d", w, n), "body": "Text"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	// Later events are sealed, and old enough to count as settled, before the earlier one commits.
	harness.Eventually(t, "the later events are sealed", func() bool {
		return unsealed(t, org) == 0 && server.Count(t, `SELECT count(*) FROM events WHERE at > now() - interval '2 seconds'`) == 0
	})
	checkpoint := run(t, org, "audit", "checkpoint")
	if err := slow.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the earlier event is sealed, with nobody asking", func() bool { return unsealed(t, org) == 0 })
	verify(t, run(t, org, "audit", "export"), checkpoint, "")
	for _, total := range []bool{false, true} {
		if applied := server.Count(t, `SELECT sum(applied) FROM tallies WHERE org_id = $1 AND (agent_id = org_id) = $2`, org.ID, total); applied != 200 {
			t.Errorf("two servers counted %d of 200 changes (in the org's total: %t)", applied, total)
		}
	}

	t.Run("and an export has one that a script backdated", func(t *testing.T) {
		harness.Eventually(t, "the trail has settled", func() bool { return server.Count(t, `SELECT count(settled) FROM seals`) == 1 })
		past := time.Now().Add(-time.Hour)
		server.Exec(t, insertEvent, org.ID, id.At[id.Event](past), past)
		export := run(t, org, "audit", "export")
		if verify(t, export, checkpoint, ""); strings.Count(export, "straggler") != 2 {
			t.Error("the export lacks the backdated event")
		}
	})
}
