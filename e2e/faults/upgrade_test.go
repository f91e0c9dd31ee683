package faults

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/postgres/pgtest"
	"countersign/migrations"
)

// The org in testdata/first_schema.sql, and the tokens whose hashes it holds.
const (
	firstOrg        = "01a2d73a-972f-7cf8-a74b-09d11340744e"
	firstOwnerToken = "csp_AaLXOpcvfPinSwnRE0B0TlafyhNVGcH9rLe7N6rgeQfUGDuROD8Tin2Y2iUnbyN2"
	firstAgentToken = "csk_AaLXOpcvfPinSwnRE0B0Tpl5UtAYZco_Ht7o2D7TREsUcRUogv7hs9Er5ooKCjMv"
)

func atFirstSchema(t *testing.T) *harness.Server {
	t.Helper()
	where := &harness.Server{DatabaseURL: pgtest.EmptyURL(t), DataDir: t.TempDir()}
	db, err := sql.Open("pgx", where.DatabaseURL)
	check(t, err)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.FS)
	check(t, err)
	_, err = provider.UpTo(t.Context(), 6)
	check(t, err)
	rows, err := os.ReadFile("testdata/first_schema.sql")
	check(t, err)
	_, err = db.ExecContext(t.Context(), fmt.Sprintf("SET session_replication_role = replica;\n%s", rows))
	check(t, err)
	return where
}

func TestTheFirstSchemaIsUpgradedWhole(t *testing.T) {
	t.Parallel()
	old, file := atFirstSchema(t), filepath.Join(t.TempDir(), "backup.zip")
	restored := &harness.Server{DatabaseURL: pgtest.EmptyURL(t), DataDir: t.TempDir()}
	admin(t, old, 0, "Backed up", "backup", file)
	admin(t, restored, 0, "Restored", "restore", file)

	for name, where := range map[string]*harness.Server{"in place": old, "from a backup": restored} {
		t.Run(name, func(t *testing.T) {
			s := where.Another(t)
			openDB(t, s)
			owner := &harness.Person{Client: harness.Client{URL: s.URL, Token: firstOwnerToken}, Email: "owner@example.com"}
			agent := harness.Client{URL: s.URL, Token: firstAgentToken}
			owner.Get(t, "/api/audit").Want(http.StatusOK, "items.#", "13")
			harness.Eventually(t, "old records can be searched", func() bool {
				return agent.Get(t, "/api/records?q=menu").Want(http.StatusOK).Text("items.0.path") == "notes/plan"
			})
			plan := agent.Read(t, "notes/plan").Want(http.StatusOK, "body", "Ship the café menu.", "verified", "false")
			agent.Update(t, "notes/plan", plan.Text("sha"), "Shipped.").Want(http.StatusOK)
			agent.Change(t, J{"op": "delete", "path": "notes/signed"}).Want(http.StatusForbidden, "because", "posted")
			agent.Create(t, "secret/a", "Text.").Want(http.StatusForbidden, "because", "never-rule")
			waiting := owner.Get(t, "/api/proposals?state=pending").Want(http.StatusOK, "items.#", "1").Text("items.0.id")
			agent.Create(t, "asked/waiting", "Still waiting.").Want(http.StatusAccepted, "because", "folder", "proposal_id", waiting)
			owner.Approve(t, waiting).Want(http.StatusOK)
			agent.Read(t, "asked/waiting").Want(http.StatusOK, "body", "Still waiting.")
			owner.Get(t, "/api/audit/checkpoint").Want(http.StatusOK, "size", fmt.Sprint(s.Count(t, `SELECT count(*) FROM events`)))
			pages.SignIn(t, owner).Get(t, "/o/"+firstOrg+"/activity").Want(http.StatusOK, "notes/signed")
			owner.Post(t, "/api/tokens/"+owner.Get(t, "/api/tokens").Text("connections.0.id")+"/undo", J{}).Want(http.StatusOK)
			agent.Read(t, "notes/plan").Want(http.StatusNotFound)
		})
	}
}
