package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/replay"
)

const decisions = 1_000_000

// orgWithAPast has ten rules, and a hundred real decisions by twenty agents: some applied, some proposed and some refused.
func orgWithAPast(b *testing.B, server *harness.Server) *harness.Org {
	b.Helper()
	o := server.NewOrg(b, "on")
	o.Set(b, harness.J{"session_budget": 1000, "default_write_mode": "ask_first"})
	o.Administer(b, "set_folder", harness.J{"path": "team4", "capability": "read"})
	for i := range 10 {
		o.Administer(b, "set_rule", harness.J{"verdict": []string{"allow", "ask"}[i%2], "path": fmt.Sprintf("team%d/%s", i/2, []string{"**", "*7"}[i%2])})
	}
	for i := range 20 {
		agent := o.Owner.Key(b, fmt.Sprint("Agent ", i), "write")
		for _, folder := range []string{"team0", "team1", "notes", "plans", "team4"} {
			agent.Create(b, fmt.Sprint(folder, "/n", i), "Text")
		}
	}
	return o
}

// lengthenPast repeats those decisions, on other paths, over the last 29 days.
func lengthenPast(b *testing.B, o *harness.Org) {
	b.Helper()
	const step = 50_000
	for from := 100; from < decisions; from += step {
		o.Server.Exec(b, `WITH model AS MATERIALIZED (
				SELECT *, row_number() OVER () - 1 AS place FROM (SELECT * FROM events WHERE org_id = $1 AND agent_id IS NOT NULL ORDER BY id DESC LIMIT 100) newest
			), past AS (
				SELECT n, ms, lpad(to_hex(ms), 12, '0') || '7000' AS prefix
				FROM generate_series($2::int, $3::int) n, LATERAL (SELECT $4::bigint + n * 2500::bigint AS ms) t
			)
			INSERT INTO events SELECT org_id, (prefix || left(md5(n::text), 16))::uuid, to_timestamp(ms / 1000.0), action, account_id, agent_id, connection_id,
				session, op, target || n, CASE WHEN proposal_id IS NOT NULL THEN (prefix || right(md5(n::text), 16))::uuid END, outcome, because,
				restricted_to, records, ARRAY[paths[1] || '-' || n || right(paths[1], 1)], kinds, facts, tool, rules, detail
			FROM past JOIN model ON place = n % 100 ORDER BY n`,
			o.ID, from, min(from+step, decisions)-1, time.Now().Truncate(24*time.Hour).AddDate(0, 0, -29).UnixMilli())
	}
	o.Server.Exec(b, `VACUUM ANALYZE events`)
}

func fastest(tries int, work func()) time.Duration {
	best := time.Duration(1<<63 - 1)
	for range tries {
		started := time.Now()
		work()
		best = min(best, time.Since(started))
	}
	return best
}

// heapGrowth is the most that the live heap grows by while work runs, in MiB.
func heapGrowth(work func()) float64 {
	live := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64()) / (1 << 20)
	}
	runtime.GC()
	before, peak, done := live(), 0.0, make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return peak
		case <-time.After(5 * time.Millisecond):
			peak = max(peak, live()-before)
		}
	}
}

// BenchmarkTrail holds replay, the Activity page and exports to their speed at a million decisions.
func BenchmarkTrail(b *testing.B) {
	server := harness.Start(b)
	small, large := orgWithAPast(b, server), orgWithAPast(b, server)
	server.Stop() // or it would seal them while the replay is timed
	lengthenPast(b, large)
	b.Run("Replay", func(b *testing.B) { benchmarkReplay(b, large) })
	server = server.Another(b)
	small.Owner.URL, large.Owner.URL = server.URL, server.URL
	b.Run("Activity", func(b *testing.B) { benchmarkActivity(b, small, large) })
	b.Run("Export", func(b *testing.B) { benchmarkExport(b, large) })
}

// benchmarkReplay compares a replay with one query that reads the same rows and does nothing with them.
func benchmarkReplay(b *testing.B, o *harness.Org) {
	reader := access.NewReader(o.Server.DB, policy.PolicyConflicts)
	orgID, _ := id.Parse[id.Org](o.ID)
	owner, _ := id.Parse[id.Account](o.Owner.ID)
	view, err := reader.Read(b.Context(), access.ForSession(orgID, owner), nil)
	if err != nil {
		b.Fatal(err)
	}
	scan := func() {
		rows, _ := o.Server.DB.People.Query(b.Context(), `SELECT id, at, agent_id, connection_id, outcome, proposal_id, op, tool, rules, paths, kinds, facts
			FROM events WHERE org_id = $1 AND agent_id IS NOT NULL`, orgID)
		if rows.Close(); rows.CommandTag().RowsAffected() != decisions {
			b.Errorf("scanned %s: %v", rows.CommandTag(), rows.Err())
		}
	}
	replayAll := func() {
		var report *replay.Report
		prepared, err := replay.Prepare(b.Context(), reader, view, change.With(change.OpSetSetting, org.Patch{DefaultWriteMode: policy.ModeNormal}))
		if err == nil {
			report, err = prepared.Run(b.Context())
		}
		if err != nil || report.Changes != decisions || report.Drifted != 0 || len(report.Shifts) != 1 || report.Shifts[0].Count != decisions*2/5 {
			b.Errorf("replayed %+v: %v", report, err)
		}
	}
	scanned, replayed := time.Hour, time.Hour
	for range 3 {
		scanned, replayed = min(scanned, fastest(1, scan)), min(replayed, fastest(1, replayAll))
	}
	grew := heapGrowth(replayAll)
	b.Logf("scan %v, replay %v", scanned, replayed)
	b.ReportMetric(0, "ns/op")
	atMost(b, "replay/scan", replayed.Seconds()/scanned.Seconds(), 5)
	atMost(b, "heap-MiB", grew, 16)
}

// benchmarkActivity compares the page over a million events with the page over a hundred.
func benchmarkActivity(b *testing.B, small, large *harness.Org) {
	open := func(o *harness.Org, query string) time.Duration {
		session := pages.SignIn(b, o.Owner)
		return fastest(10, func() {
			session.Get(b, "/o/"+o.ID+"/activity"+query).Want(http.StatusOK).Count(".activity-events tbody tr", 50)
		})
	}
	sealing := fastest(1, func() { large.Owner.Get(b, "/api/audit/checkpoint").Want(http.StatusOK) })
	few, many := open(small, ""), open(large, "")
	deep := open(large, "?outcome=refused&after="+id.Floor[id.Event](time.Now().AddDate(0, 0, -25)).String())
	b.Logf("first page: %v of a hundred events, %v of a million; a filtered page near the end %v; sealing them took %v", few, many, deep, sealing)
	b.ReportMetric(0, "ns/op")
	atMost(b, "million/hundred", max(many, deep).Seconds()/few.Seconds(), 3)
}

// benchmarkExport compares each command that goes through the whole trail with one query that reads it.
func benchmarkExport(b *testing.B, o *harness.Org) {
	scanned := fastest(2, func() {
		rows, _ := o.Server.DB.People.Query(b.Context(), `SELECT * FROM events WHERE org_id = $1`, o.ID)
		if rows.Close(); rows.Err() != nil {
			b.Fatal(rows.Err())
		}
	})
	dir := b.TempDir()
	run := func(into string, args ...string) time.Duration {
		file, err := os.Create(filepath.Join(dir, into))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		command := harness.Command(b, o.Owner.Env(), append([]string{"audit"}, args...)...)
		command.Stdout, command.Stderr = file, os.Stderr
		return timed(func() {
			if err := command.Run(); err != nil {
				b.Fatal(err)
			}
		})
	}
	run("checkpoint", "checkpoint")
	b.ReportMetric(0, "ns/op")
	for _, c := range []struct {
		name string
		args []string
	}{
		{"csv", []string{"export", "--format", "csv"}}, {"jsonl", []string{"export", "--format", "jsonl"}}, {"sealed", []string{"export"}},
		{"verify", []string{"verify", filepath.Join(dir, "sealed"), "--checkpoint", filepath.Join(dir, "checkpoint")}},
	} {
		took := run(c.name, c.args...)
		b.Logf("%s: %v; the scan takes %v", c.name, took, scanned)
		atMost(b, c.name+"/scan", took.Seconds()/scanned.Seconds(), 12)
	}
}
