package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"

	"countersign/e2e/harness"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

const bareDatabase = "BENCH_BARE_DATABASE"

// startBare serves handlers with no governance on the same database as a server.
func startBare(b *testing.B, server *harness.Server) *harness.Server {
	b.Helper()
	command := exec.CommandContext(context.Background(), os.Args[0])
	command.Env = append(os.Environ(), bareDatabase+"="+server.DatabaseURL)
	return harness.Launch(b, command)
}

func serveBare(url string) {
	ctx := context.Background()
	db, err := postgres.Open(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	e := echo.New()
	bare := bareHandlers{pool: db.Agents, org: id.New[id.Org](), person: id.New[id.Account]()}
	e.POST("/api/changes", bare.create)
	e.GET("/o/:org", barePage(db.People))
	e.POST("/edit", bare.write(bareEdit, 1))
	e.POST("/post", bare.write(bareEdit, 2))
	e.POST("/propose", bare.write(barePropose, 1))
	e.POST("/approve/:id", bare.write(bareApprove, 2))
	e.POST("/reject/:id", bare.write(bareReject, 1))
	fmt.Printf("The bare handlers are listening on %s. \n", listener.Addr())
	log.Fatal((&http.Server{Handler: e, ReadHeaderTimeout: time.Minute}).Serve(listener))
}

type bareHandlers struct {
	pool   *pgxpool.Pool
	org    id.Org
	person id.Account
}

// create makes the three inserts of a governed create in one statement: no caller, no lock, no decision and no counter.
func (h bareHandlers) create(c echo.Context) error {
	var in struct {
		Path string `json:"path"`
		Body string `json:"body"`
	}
	if err := c.Bind(&in); err != nil {
		return err
	}
	now, sha := time.Now(), change.Digest(in.Path, in.Body)
	record, event := id.At[id.Record](now), id.At[id.Event](now)
	_, err := h.pool.Exec(c.Request().Context(), `WITH
		r AS (INSERT INTO records (id, org_id, path_key, path, kind, status, visibility, version, lineage, author_id, salt, unverified_since, updated_at)
			VALUES ($1, $2, $3, $3, 'note', 'draft', 'open', 1, 1, $4, $5, 1, $6)),
		v AS (INSERT INTO versions (record_id, org_id, version, lineage, parent, change_id, op, path, kind, body, fields, status, visibility, sha,
				deleted, unverified_since, account_id, agent_id, connection_id, created_at)
			VALUES ($1, $2, 1, 1, 0, $7, 'create', $3, 'note', $8, '{}', 'draft', 'open', $9, false, 1, $4, $4, $4, $6))
		INSERT INTO events (org_id, id, at, action, account_id, agent_id, connection_id, session, op, target, outcome, because,
				records, paths, kinds, facts, tool, detail)
			VALUES ($2, $7, $6, 'change_applied', $4, $4, $4, '', 'create', $3, 'applied', 'write-mode',
				ARRAY[$1::uuid], ARRAY[$3::text], '{note}', '{1}', '', $10)`,
		record, h.org, in.Path, h.person, []byte(rand.Text()), now, event, in.Body, sha,
		fmt.Sprintf(`{"versions":[{"record_id":%q,"version":1,"digest":%q}]}`, record, sha))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "applied", "sha": sha})
}
