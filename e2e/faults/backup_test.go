package faults

import (
	"archive/zip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/postgres/pgtest"
)

// admin runs an operator's command, which must say the text: as its result if exit is 0, and as its error otherwise.
func admin(t *testing.T, where *harness.Server, exit int, text string, args ...string) {
	t.Helper()
	out := harness.Run(t, where.Env(), append([]string{"admin"}, args...)...)
	if out.Exit != exit || !strings.Contains(out.Stdout+out.Stderr, text) {
		t.Fatalf("admin %v: %+v, want exit %d with %q", args, out, exit, text)
	}
}

// unprivileged returns a new place for data, whose database's owner is no superuser.
func unprivileged(t *testing.T, s *harness.Server) *harness.Server {
	t.Helper()
	url := pgtest.EmptyURL(t)
	name, _, _ := strings.Cut(url[strings.LastIndex(url, "@/")+2:], "?")
	s.Exec(t, `CREATE ROLE `+name+` LOGIN; ALTER DATABASE `+name+` OWNER TO `+name)
	return &harness.Server{DatabaseURL: strings.Replace(url, "//countersign@", "//"+name+"@", 1), DataDir: t.TempDir()}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	flags := []string{"--allow-private", "127.0.0.0/8"}
	s := harness.Start(t, flags...)
	o, writer := busyOrg(t, s)
	const text = "Tabs\t, a \\N, a \\. and CRLF\r\n\\.\nin a café."
	writer.Create(t, "notes/odd", text).Want(http.StatusOK)
	o.Owner.Approve(t, writer.Change(t, J{"op": "post", "path": "posted", "body": "Agreed."}).Text("proposal_id")).Want(http.StatusOK)
	waiting := writer.Change(t, J{"op": "post", "path": "waiting", "body": "Not yet."}).Want(http.StatusAccepted).Text("proposal_id")
	checkpoint := o.Owner.Get(t, "/api/audit/checkpoint").Want(http.StatusOK)

	hooks := make(chan *harness.Response, 1000)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hooks <- &harness.Response{Header: r.Header, Body: body}
	}))
	defer endpoint.Close()
	hooked := o.Owner.Key(t, "Hooked", "propose")
	channel := o.Owner.Post(t, "/api/channels", J{"kind": "webhook", "url": endpoint.URL, "agent_id": hooked.ID}).Want(http.StatusCreated)

	file := filepath.Join(t.TempDir(), "backup.zip")
	l := startLoad(t, o, writer)
	l.letRun(t)
	admin(t, s, 0, "Backed up", "backup", file)
	l.ending.Store(true)
	l.agents.Wait()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", info, err)
	}
	admin(t, s, 1, "overwrites nothing", "backup", file)
	admin(t, s, 1, "already holds accounts", "restore", file)
	admin(t, &harness.Server{DatabaseURL: s.DatabaseURL, DataDir: t.TempDir()}, 1, "secret key is not here", "backup", file+"2")
	admin(t, &harness.Server{DataDir: t.TempDir()}, 1, "there is no database", "backup", file+"2")

	// From an outside database to a private one, and from there, with no server running, to an outside one again.
	private, outside := &harness.Server{DataDir: t.TempDir()}, unprivileged(t, s)
	admin(t, private, 0, "Restored", "restore", file)
	admin(t, private, 0, "Backed up", "backup", file+"2")
	admin(t, outside, 1, "checksum", "restore", damaged(t, file))
	admin(t, outside, 1, "not a whole backup", "restore", filepath.Join(s.DataDir, "secret.key"))
	stranger := &harness.Server{DatabaseURL: outside.DatabaseURL, DataDir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(stranger.DataDir, "secret.key"), []byte(strings.Repeat("ab", 32)), 0o600))
	admin(t, stranger, 1, "another secret key", "restore", file)
	admin(t, outside, 0, "Restored", "restore", file+"2")

	restored := outside.Another(t, flags...)
	openDB(t, restored)
	for what, query := range map[string]string{
		"versions without their event": `SELECT count(*) FROM versions WHERE change_id NOT IN (SELECT id FROM events)`,
		"events without their version": `SELECT count(*) FROM events WHERE target LIKE 'load/%' AND outcome = 'applied' AND id NOT IN (SELECT change_id FROM versions)`,
		"miscounted proposals":         `SELECT sum(pending) - (SELECT count(*) FROM proposals WHERE state = 'pending') FROM agents`,
		"disabled triggers":            `SELECT count(*) FROM pg_trigger WHERE tgenabled = 'D'`,
	} {
		if n := restored.Count(t, query); n != 0 {
			t.Errorf("there are %d %s", n, what)
		}
	}
	if query := `SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated`; restored.Count(t, query) != s.Count(t, query) {
		t.Error("foreign keys are missing")
	}
	for _, sql := range []string{`DELETE FROM events`, `UPDATE versions SET body = '' WHERE status = 'posted'`} {
		if _, err := restored.DB.People.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "23514") {
			t.Errorf("%s: %v", sql, err)
		}
	}

	owner := &harness.Person{Client: o.Owner.On(restored), Email: o.Owner.Email}
	pages.SignIn(t, owner).Get(t, "/o/"+o.ID+"/records").Want(http.StatusOK, "notes")
	writer.On(restored).Read(t, "notes/odd").Want(http.StatusOK, "body", text)
	owner.Approve(t, waiting).Want(http.StatusOK)
	saved, export := filepath.Join(t.TempDir(), "checkpoint"), filepath.Join(t.TempDir(), "export")
	check(t, os.WriteFile(saved, checkpoint.Body, 0o600))
	check(t, os.WriteFile(export, owner.Get(t, "/api/audit/sealed").Want(http.StatusOK).Body, 0o600))
	if out := harness.Run(t, nil, "audit", "verify", export, "--checkpoint", saved); out.Exit != 0 {
		t.Errorf("the trail does not verify: %+v", out)
	}
	hooked.On(restored).Create(t, "hooked", "Text.").Want(http.StatusAccepted)
	harness.Eventually(t, "the webhook is called", func() bool { return len(hooks) > 0 })
	verifier, err := webhooks.NewWebhook(channel.Text("secret"))
	check(t, err)
	hook := <-hooks
	check(t, verifier.Verify(hook.Body, hook.Header))

	if strings.Contains(restored.Log(), "another secret key") {
		t.Errorf("the restored key is taken for another:\n%s", restored.Log())
	}
	restored.Stop()
	wrong := stranger.Another(t)
	if wrong.MayLogErrors = true; !strings.Contains(wrong.Log(), "another secret key") {
		t.Errorf("a server with the wrong key says nothing:\n%s", wrong.Log())
	}
}

// damaged copies a backup, with a checksum that no longer fits one of its last tables.
func damaged(t *testing.T, file string) string {
	t.Helper()
	archive, err := zip.OpenReader(file)
	check(t, err)
	defer archive.Close()
	out, err := os.Create(file + ".damaged")
	check(t, err)
	defer out.Close()
	copied := zip.NewWriter(out)
	for _, entry := range archive.File {
		if entry.Name == "tables/versions.copy" {
			entry.CRC32++
		}
		check(t, copied.Copy(entry))
	}
	check(t, copied.Close())
	return out.Name()
}
