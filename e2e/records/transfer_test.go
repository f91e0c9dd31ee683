package records

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"countersign/e2e/harness"
)

func TestTransfer(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"files round trip": filesRoundTrip, "records round trip": recordsRoundTrip, "import again": importAgain, "first import": firstImport,
		"export keeps edits": exportKeepsEdits, "bad files": badFiles, "stays inside": exportStaysInside, "agent": importAsAgent,
	})
}

// tree is a directory's files by name.
type tree map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (files tree) write(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == ".countersign.json" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func (files tree) mustBeIn(t *testing.T, dir string) {
	t.Helper()
	if got := readTree(t, dir); !maps.Equal(got, files) {
		t.Fatalf("the directory holds\n%q\nwant\n%q", got, files)
	}
}

// transfer runs import or export, checks what became of each file that is not unchanged, and returns the details.
func transfer(t *testing.T, c harness.Client, command, dir string, want tree) (details tree) {
	t.Helper()
	out := harness.Run(t, c.Env(), command, "--json", dir)
	var report struct {
		Files []struct{ File, Outcome, Detail string }
	}
	if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil {
		t.Fatalf("%s: %v\n%+v", command, err, out)
	}
	got, details, exit := tree{}, tree{}, 0
	for _, file := range report.Files {
		if got[file.File], details[file.File] = file.Outcome, file.Detail; file.Outcome == "failed" || file.Outcome == "conflict" {
			exit = 1
		}
	}
	if !maps.Equal(got, want) || out.Exit != exit {
		t.Fatalf("%s exits %d with\n%q\nwant\n%q\n%q\n%s", command, out.Exit, got, want, details, out.Stderr)
	}
	return details
}

func (files tree) all(outcome string) tree {
	outcomes := tree{}
	for name := range files {
		outcomes[name] = outcome
	}
	return outcomes
}

func filesRoundTrip(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	files := tree{
		"plain.md": "No front matter, no last newline", "empty.md": "", "Réunions d'été/50% #1?.md": "\ufeff---\r\ntitle: Été\r\n---\r\nText\r\n",
		"own.md": "---\nkind: essay\nstatus: posted\nbroken: [\n---\n", "v1.2.md.md": "\n\n", "private.md": "---\nvisibility: Restricted\n---\n",
		"adr/1.md": "Old\n", "adr/0.md": "---\nsupersedes: 1.md\n---\n", "adr/00.md": "---\nsupersedes: [adr/0, absent]\n---\n",
	}
	dir := files.write(t, t.TempDir())
	tree{".git/HEAD.md": "hidden", "photo.png": "\x89PNG"}.write(t, dir)
	if out := harness.Run(t, c.Env(), "import", dir); out.Stdout != "9 created, 0 updated, 0 unchanged, 1 not Markdown.\n" || !strings.HasSuffix(out.Stderr, "9 of 9 files\n") {
		t.Fatalf("%+v", out)
	}
	c.Read(t, "own").Want(200, "kind", "note", "status", "draft")
	c.Read(t, "private").Want(200, "visibility", "restricted")
	c.Read(t, "adr/0").Want(200, "status", "superseded")
	c.Read(t, "adr/1").Want(200, "status", "superseded")

	events := func() int { return o.Server.Count(t, `SELECT count(*) FROM events WHERE org_id = $1`, o.ID) }
	before := events()
	transfer(t, c, "import", dir, nil)
	transfer(t, c, "export", dir, nil)
	copied := filepath.Join(t.TempDir(), "new")
	transfer(t, c, "export", copied, files.all("created"))
	files.mustBeIn(t, copied)
	transfer(t, c, "import", copied, nil)
	if after := events(); after != before {
		t.Errorf("importing again sent %d changes", after-before)
	}
}

func recordsRoundTrip(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	c.Post(t, "/api/changes", harness.Raw(`{"op":"create","path":"digits","fields":{"z":1.10,"big":123456789012345678901234567890,"e":1E+2,"s":"\u00e9"}}`)).Want(200)
	do(t, c, J{"op": "post", "path": "inv/1", "expected_sha": createInvoice(t, c, "inv/1")})
	do(t, c, J{"op": "cancel", "path": "inv/1", "to": "credit/1", "reason": "Reason: twice\nover"})
	do(t, c, J{"op": "create", "path": "secret", "body": "---\r\na: b\r\n---\r\n", "visibility": "restricted"})
	for _, path := range []string{".git/config", strings.Repeat("é", 200), "reverted", "accepted", "archived", "superseded"} {
		c.Create(t, path, "---\ncountersign: not a header\nvisibility: restricted\n---\n").Want(200)
	}
	c.Create(t, "newer", "---\nsupersedes: [reverted, accepted]\n---\n").Want(200)
	for path, status := range map[string]string{"reverted": "draft", "accepted": "accepted", "archived": "archived", "superseded": "superseded"} {
		do(t, c, J{"op": "set_status", "path": path, "status": status})
	}
	dir, other := t.TempDir(), o.Server.NewOrg(t, "off").Owner.Client
	if out := harness.Run(t, c.Env(), "export", dir); out.Exit != 0 {
		t.Fatalf("%+v", out)
	}
	if info, err := os.Stat(filepath.Join(dir, "secret.md")); err != nil || info.Mode() != 0o600 {
		t.Errorf("a restricted record's file is %v: %v", info, err)
	}
	transfer(t, other, "import", dir, readTree(t, dir).all("created"))
	for _, list := range []string{"/api/records", "/api/records?status=archived"} {
		want, got := c.Get(t, list), other.Get(t, list)
		if fmt.Sprint(got.Each("items", "sha")) != fmt.Sprint(want.Each("items", "sha")) {
			t.Errorf("the copy lists\n%s\nwant\n%s", got.Body, want.Body)
		}
	}
	other.Read(t, "inv/1").Want(200, "cancelled_by", "credit/1")
	transfer(t, other, "import", dir, nil)
	transfer(t, other, "export", dir, nil)
}

func importAgain(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	files := tree{"here.md": "1", "there.md": "1", "both.md": "1", "alike.md": "1", "parts.md": "1", "gone.md": "1", "post.md": "1", "header.md": "1"}
	dir := files.write(t, t.TempDir())
	transfer(t, c, "import", dir, files.all("created"))
	for _, path := range []string{"there", "both", "alike", "post"} {
		edit(t, c, path, "server")
	}
	do(t, c, J{"op": "update", "path": "parts", "fields": J{"n": 1}})
	do(t, c, J{"op": "delete", "path": "gone"})
	tree{
		"here.md": "local", "both.md": "local", "alike.md": "server", "parts.md": "local", "post.md": "---\ncountersign: {status: posted}\n---\n1",
		"header.md": "---\ncountersign: {kind: invoice, status: accepted, visibility: restricted, fields: {n: 2.0}}\n---\n2",
	}.write(t, dir)
	left := tree{"both.md": "conflict", "gone.md": "skipped", "post.md": "conflict"}
	first := tree{"here.md": "updated", "parts.md": "updated", "header.md": "updated"}
	maps.Copy(first, left)
	transfer(t, c, "import", dir, first)
	transfer(t, c, "import", dir, left)
	for path, body := range map[string]string{"here": "local", "there": "server", "both": "server", "post": "server"} {
		c.Read(t, path).Want(200, "body", body, "status", "draft")
	}
	c.Read(t, "parts").Want(200, "body", "local", "fields.n", "1")
	c.Read(t, "header").Want(200, "body", "2", "fields.n", "2.0", "kind", "invoice", "status", "accepted", "visibility", "restricted")
	c.Read(t, "gone").Want(404)
}

func firstImport(t *testing.T, o *harness.Org) {
	c := o.Owner.Client
	c.Create(t, "Café", "server").Want(200)
	do(t, c, J{"op": "create", "path": "same", "body": "text", "visibility": "restricted", "fields": J{"n": 1}})
	dir := tree{"cafe\u0301.MD": "local", "same.markdown": "text"}.write(t, t.TempDir())
	transfer(t, c, "import", dir, tree{"cafe\u0301.MD": "conflict"})
	c.Read(t, "café").Want(200, "body", "server")
	tree{"same.markdown": "edited"}.write(t, dir)
	transfer(t, c, "import", dir, tree{"cafe\u0301.MD": "conflict", "same.markdown": "updated"})
	c.Read(t, "same").Want(200, "body", "edited", "visibility", "restricted", "fields.n", "1")
	transfer(t, c, "export", dir, tree{"cafe\u0301.MD": "conflict", "same.markdown": "updated"})
}

func exportKeepsEdits(t *testing.T, o *harness.Org) {
	c, dir := o.Owner.Client, t.TempDir()
	for _, path := range []string{"here", "there", "both", "gone"} {
		c.Create(t, path, "1").Want(200)
	}
	transfer(t, c, "export", dir, tree{"here.md": "", "there.md": "", "both.md": "", "gone.md": ""}.all("created"))
	tree{"here.md": "local", "both.md": "local"}.write(t, dir)
	edit(t, c, "there", "server")
	edit(t, c, "both", "server")
	do(t, c, J{"op": "delete", "path": "gone"})
	transfer(t, c, "export", dir, tree{"here.md": "skipped", "there.md": "updated", "both.md": "conflict", "gone.md": "skipped"})
	tree{"here.md": "local", "there.md": "server", "both.md": "local", "gone.md": "1"}.mustBeIn(t, dir)

	must(t, os.Remove(filepath.Join(dir, "both.md")))
	transfer(t, c, "export", dir, tree{"here.md": "skipped", "both.md": "created", "gone.md": "skipped"})
	tree{"both.md": "merged"}.write(t, dir)
	transfer(t, c, "import", dir, tree{"here.md": "updated", "both.md": "updated", "gone.md": "skipped"})
}

func badFiles(t *testing.T, o *harness.Org) {
	dir := tree{
		"good.md": "fine", "latin.md": "caf\xe9", "wide.md": "\xff\xfea\x00", "large.md": strings.Repeat("x", 1<<20+1), `back\slash.md`: "",
		"kind.md": "---\ncountersign: {kind: unknown}\n---\n", "twin.md": "a", "twin.markdown": "b",
	}.write(t, t.TempDir())
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.md"), 0o600))
	must(t, os.Symlink(filepath.Join(tree{"x.md": "outside"}.write(t, t.TempDir()), "x.md"), filepath.Join(dir, "link.md")))
	causes := tree{
		"latin.md": "UTF-8", "wide.md": "UTF-8", "large.md": "limit", `back\slash.md`: "backslash", "kind.md": "not defined",
		"twin.md": "twin.markdown", "twin.markdown": "twin.md", "pipe.md": "regular file", "link.md": "symbolic link",
	}
	want := causes.all("failed")
	want["good.md"] = "created"
	for name, detail := range transfer(t, o.Owner.Client, "import", dir, want) {
		if !strings.Contains(detail, causes[name]) {
			t.Errorf("%s: %q does not name %q", name, detail, causes[name])
		}
	}
	o.Owner.Get(t, "/api/records").Want(200, "items.#", "1")
}

func exportStaysInside(t *testing.T, o *harness.Org) {
	c, dir, outside := o.Owner.Client, t.TempDir(), tree{"target.md": "mine"}.write(t, t.TempDir())
	must(t, os.Symlink(outside, filepath.Join(dir, "out")))
	must(t, os.Symlink(filepath.Join(outside, "target.md"), filepath.Join(dir, "link.md")))
	for _, path := range []string{"out/new", "link", "good"} {
		c.Create(t, path, "server").Want(200)
	}
	transfer(t, c, "export", dir, tree{"out": "skipped", "out/new.md": "failed", "link.md": "failed", "good.md": "created"})
	tree{"target.md": "mine"}.mustBeIn(t, outside)
}

func importAsAgent(t *testing.T, o *harness.Org) {
	c, agent := o.Owner.Client, o.Owner.Key(t, "Importer", "propose").Client
	approveTheOne := func() {
		t.Helper()
		c.Approve(t, c.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "1").Text("items.0.id")).Want(200)
	}
	dir, proposed := t.TempDir(), tree{"a.md": "proposed"}
	for _, text := range []string{"1", "1", "2"} {
		transfer(t, agent, "import", tree{"a.md": text}.write(t, dir), proposed)
	}
	approveTheOne()
	c.Read(t, "a").Want(200, "body", "2")

	tree{"a.md": "---\ncountersign: {status: accepted}\n---\n3"}.write(t, dir)
	for range 2 {
		transfer(t, agent, "import", dir, proposed)
		approveTheOne()
	}
	c.Read(t, "a").Want(200, "body", "3", "status", "accepted")
	transfer(t, agent, "import", dir, nil)

	transfer(t, c.Key(t, "Reader", "read").Client, "import", tree{"b.md": ""}.write(t, dir), tree{"b.md": "failed"})
	if out := harness.Run(t, harness.Client{URL: c.URL, Token: "wrong"}.Env(), "import", dir); out.Exit == 0 || !strings.Contains(out.Stderr, "token") {
		t.Errorf("a wrong token gives %+v", out)
	}
}
