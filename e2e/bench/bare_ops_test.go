package bench

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/labstack/echo/v4"

	"countersign/internal/change"
	"countersign/internal/id"
)

// The parts of the bare statements. @who is the org, the account, the agent and the connection, which the guards in the database check.
const (
	bareWho = `WITH who AS (SELECT w[1] AS org, w[2] AS account, w[3] AS agent, w[4] AS connection, set_config('countersign.person', w[2]::text, true)
		FROM (SELECT @who::uuid[] AS w) given),`
	bareEvent = `INSERT INTO events (org_id, id, at, action, account_id, agent_id, connection_id, session, op, target, outcome, because,
		records, paths, kinds, facts, tool, detail) SELECT org, event, @now, 'change_applied', account, agent, connection, '', @op, @path::text, 'applied', 'write-mode',
		ARRAY[@id::uuid], ARRAY[@path], '{note}', '{1}', '', json_build_object('digest', @sha::text) FROM who, unnest(@events::uuid[]) event`
	bareVersion = `v AS (INSERT INTO versions (record_id, org_id, version, lineage, parent, change_id, op, path, kind, body, fields, status, visibility, sha,
			deleted, unverified_since, account_id, agent_id, connection_id, created_at)
		SELECT r.id, org, version, version, version - 1, (@events::uuid[])[1], @op, @path, 'note', @body, '{}', status, 'open', @sha,
			deleted, 1, account, agent, connection, @now FROM r, who) `

	bareEdit = bareWho + `
		r AS (UPDATE records SET version = version + 1, lineage = version + 1, path_key = @path::text, updated_at = @now, indexed = false,
				status = CASE @op::text WHEN 'post' THEN 'posted' WHEN 'set_status' THEN 'superseded' ELSE status END, deleted = @op = 'delete'
			WHERE org_id = (SELECT org FROM who) AND path_key = @path RETURNING id, version, status, deleted), ` + bareVersion + bareEvent
	barePropose = bareWho + `
		p AS (INSERT INTO proposals (org_id, id, agent_id, connection_id, account_id, session, choice, op, target, summary,
				paths, records, because, holds, agent_note, created_at, change, salt, fingerprint)
			SELECT org, @id, agent, connection, account, '', '', @op::text, @path::text, 'create ' || @path, ARRAY[@path], '{}', 'propose-only', '{propose-only}', '',
				@now, convert_to(@body, 'UTF8'), @salt, decode(@sha, 'hex') FROM who) ` + bareEvent
	bareReject = bareWho + `
		p AS (UPDATE proposals SET state = 'rejected', digest = @sha, decided_by = account, decided_at = @now, preview = convert_to(@body, 'UTF8')
			FROM who WHERE id = @proposal) ` + bareEvent
	bareApprove = bareWho + `
		p AS (UPDATE proposals SET state = 'approved', digest = @sha, sha = @sha, decided_by = account, decided_at = @now, records = ARRAY[@id::uuid],
			preview = convert_to(@body, 'UTF8') FROM who WHERE id = @proposal),
		a AS (INSERT INTO approvals (id, org_id, account_id, proposal_id, digest, created_at) SELECT @id, org, account, @proposal, @sha, @now FROM who),
		r AS (INSERT INTO records (id, org_id, path_key, path, kind, status, visibility, version, lineage, author_id, salt, updated_at)
			SELECT @id, org, @path::text, @path, 'note', 'draft', 'open', 1, 1, account, @salt, @now FROM who RETURNING id, version, status, deleted), ` +
		bareVersion + bareEvent
)

// write is a handler that writes the rows of an op, with so many events, in one statement. It is told the text that the product reads.
func (h bareHandlers) write(statement string, events int) echo.HandlerFunc {
	// Once, so that no call pays for the names.
	sql, names, _ := pgx.NamedArgs{
		"who": 0, "now": 1, "op": 2, "path": 3, "id": 4, "sha": 5, "events": 6, "body": 7, "salt": 8, "proposal": 9,
	}.RewriteQuery(context.Background(), nil, statement, nil)
	text := strings.ReplaceAll(kilobyte, `\n`, "\n")
	return func(c echo.Context) error {
		in := struct {
			Op   string `json:"op"`
			Path string `json:"path"`
			Body string `json:"body"`
		}{Op: "create", Path: "approved/" + c.Param("id"), Body: text}
		if err := c.Bind(&in); err != nil {
			return err
		}
		now, sha, eventIDs := time.Now(), change.Digest(in.Path, in.Body), make([]id.Event, events)
		for i := range eventIDs {
			eventIDs[i] = id.At[id.Event](now)
		}
		values := []any{
			"{" + c.Request().Header.Get(whoHeader) + "}", now, in.Op, in.Path, id.At[id.Record](now), sha, eventIDs, in.Body, []byte(rand.Text()), c.Param("id"),
		}
		args := make([]any, len(names))
		for i, place := range names {
			at, _ := place.(int)
			args[i] = values[at]
		}
		if _, err := h.pool.Exec(c.Request().Context(), sql, args...); err != nil {
			return c.String(http.StatusInternalServerError, err.Error())
		}
		return c.JSON(http.StatusOK, map[string]string{"status": "done", "sha": sha})
	}
}

const whoHeader = "X-Who"
