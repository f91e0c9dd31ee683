package bench

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"countersign/e2e/harness"
)

const (
	opTurns   = 5 // the first warms up
	opsInTurn = writers * 40
)

// post is a call that was made ready before the clock started, since it names what it changes.
type post struct{ path, body string }

func (p post) send(ctx context.Context, client harness.Client, expect string) error {
	response, err := client.Try(ctx, http.MethodPost, p.path, harness.Raw(p.body))
	if err == nil && !bytes.Contains(response.Body, []byte(expect)) {
		err = fmt.Errorf("%s answered %d %.300s", p.path, response.Status, response.Body)
	}
	return err
}

// postAll shares the calls out among the clients, and returns how long they took.
func postAll(b *testing.B, clients []harness.Client, posts []post, expect string) time.Duration {
	b.Helper()
	var group errgroup.Group
	start := time.Now()
	for first, client := range clients {
		group.Go(func() (err error) {
			for i := first; i < len(posts) && err == nil; i += len(clients) {
				err = posts[i].send(b.Context(), client, expect)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

// opsOrg is an org with sixteen of each kind of caller. One is changed by the product, and its twin by the bare handlers.
type opsOrg struct {
	*harness.Org
	writing, proposing, people []harness.Client
}

func newOpsOrg(b *testing.B, server *harness.Server) *opsOrg {
	b.Helper()
	o := &opsOrg{Org: server.NewOrg(b, "on")}
	o.Set(b, harness.J{"session_budget": 1_000_000_000, "pending_limit": 1_000_000, "agent_posting": "autopilot"})
	connect := func(name, scope string) harness.Client {
		key := o.Owner.Key(b, name, scope)
		return key.With(whoHeader, strings.Join([]string{o.ID, o.Owner.ID, key.ID, key.ConnectionID}, ","))
	}
	for i := range writers {
		person := o.Member(b, "admin")
		o.people = append(o.people, person.With(whoHeader, o.ID+","+person.ID))
		o.writing, o.proposing = append(o.writing, connect(fmt.Sprint("Writer ", i), "write")), append(o.proposing, connect(fmt.Sprint("Proposer ", i), "propose"))
	}
	for range 3 { // three ops use drafts up
		postAll(b, o.writing, creates(), applied)
	}
	return o
}

func creates() []post {
	posts := make([]post, opTurns*opsInTurn)
	for i := range posts {
		posts[i] = post{"/api/changes", createArguments(serial.Add(1))}
	}
	return posts
}

// onDrafts returns a change with these members for each of some drafts as they stand.
func (o *opsOrg) onDrafts(b *testing.B, members string) []post {
	b.Helper()
	rows, _ := o.Server.DB.People.Query(b.Context(), `SELECT r.path, sha FROM records r JOIN versions ON record_id = r.id AND versions.version = r.version
		WHERE r.org_id = $1 AND r.status = 'draft' AND NOT r.deleted ORDER BY r.id LIMIT $2`, o.ID, opTurns*opsInTurn)
	posts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (post, error) {
		var path, sha string
		err := row.Scan(&path, &sha)
		return post{"/api/changes", fmt.Sprintf(`{"path":%q,"expected_sha":%q,%s}`, path, sha, strings.ReplaceAll(members, "{path}", path))}, err
	})
	if err != nil {
		b.Fatal(err)
	}
	return posts
}

// decisions returns a call to approve or to reject each of some pending Requests.
func (o *opsOrg) decisions(b *testing.B, verb string) (posts []post) {
	b.Helper()
	for after := ""; len(posts) < opTurns*opsInTurn; {
		list := o.Owner.Get(b, "/api/proposals?state=pending&limit=200&after="+after).Want(http.StatusOK)
		items, _ := list.At("items").([]any)
		for _, item := range items {
			proposal, _ := item.(harness.J)
			body := map[string]string{"approve": fmt.Sprintf(`{"digest":%q}`, proposal["digest"]), "reject": "{}"}[verb]
			posts = append(posts, post{fmt.Sprint("/api/proposals/", proposal["id"], "/", verb), body})
		}
		after = list.Text("next")
	}
	return posts
}

// BenchmarkOps compares each write op besides create with a bare handler that writes the same rows.
func BenchmarkOps(b *testing.B) {
	server := harness.Start(b)
	bareServer := startBare(b, server)
	governed, twin := newOpsOrg(b, server), newOpsOrg(b, server)
	changing := func(members string) func(*opsOrg) []post {
		return func(o *opsOrg) []post { return o.onDrafts(b, members) }
	}
	writing, people := func(o *opsOrg) []harness.Client { return o.writing }, func(o *opsOrg) []harness.Client { return o.people }
	proposing := func(o *opsOrg) []harness.Client { return o.proposing }
	for _, op := range []struct {
		name, barePath, expect string
		callers                func(*opsOrg) []harness.Client
		posts                  func(*opsOrg) []post
	}{
		{"update", "/edit", applied, writing, changing(`"op":"update","body":"Changed.\n\n` + kilobyte + `"`)},
		{"splice", "/edit", applied, writing, changing(`"op":"splice","splices":[{"action":"insert_after","text":"A new first paragraph."}]`)},
		{"move", "/edit", applied, people, changing(`"op":"move","to":"moved/{path}"`)},
		{"set_kind", "/edit", applied, people, changing(`"op":"set_kind","kind":"playbook"`)},
		{"set_visibility", "/edit", applied, people, changing(`"op":"set_visibility","visibility":"restricted"`)},
		{"delete", "/edit", applied, people, changing(`"op":"delete"`)},
		{"set_status", "/edit", applied, writing, changing(`"op":"set_status","status":"superseded"`)},
		{"post", "/post", applied, writing, changing(`"op":"post"`)},
		{"approve", "/approve/", applied, people, func(o *opsOrg) []post { return o.decisions(b, "approve") }},
		{"reject", "/reject/", `"state":"rejected"`, people, func(o *opsOrg) []post { return o.decisions(b, "reject") }},
		{"propose", "/propose", `"status":"proposed"`, proposing, func(*opsOrg) []post { return creates() }},
	} {
		if strings.HasSuffix(op.barePath, "/") { // both orgs need real Requests to decide
			postAll(b, governed.proposing, creates(), `"status":"proposed"`)
			postAll(b, twin.proposing, creates(), `"status":"proposed"`)
		}
		ours, theirs := op.posts(governed), op.posts(twin)
		for i, p := range theirs {
			theirs[i].path = op.barePath
			if parts := strings.Split(p.path, "/"); strings.HasSuffix(op.barePath, "/") {
				theirs[i].path += parts[3]
			}
		}
		bareCallers := slices.Clone(op.callers(twin))
		for i := range bareCallers {
			bareCallers[i] = bareCallers[i].On(bareServer)
		}
		server.Exec(b, `ANALYZE`)
		var spent, bareSpent time.Duration
		for turn := range opTurns {
			from, to := turn*opsInTurn, (turn+1)*opsInTurn
			took, bareTook := postAll(b, op.callers(governed), ours[from:to], op.expect), postAll(b, bareCallers, theirs[from:to], `"done"`)
			if turn > 0 {
				spent, bareSpent = spent+took, bareSpent+bareTook
			}
		}
		const counted = (opTurns - 1) * opsInTurn
		fmt.Printf("%s, per second: bare %.0f, REST %.0f\n", op.name, counted/bareSpent.Seconds(), counted/spent.Seconds())
		atLeast(b, op.name+"/bare", bareSpent.Seconds()/spent.Seconds(), 0.6)
	}
	b.ReportMetric(0, "ns/op")
}
