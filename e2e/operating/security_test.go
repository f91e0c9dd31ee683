package operating

import (
	"archive/zip"
	"encoding/hex"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
)

func TestEachTestThatTheSecurityPageNamesExists(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "security.md"))
	check(t, err)
	lists := regexp.MustCompile("`([a-z/]+)`: ((?:`Test\\w+`(?:, )?)+)").FindAllStringSubmatch(string(page), -1)
	named := 0
	for _, list := range lists {
		dir := list[1]
		if !strings.Contains(dir, "/") {
			dir = "e2e/" + dir
		}
		files, err := filepath.Glob(filepath.Join(harness.Root(), dir, "*_test.go"))
		check(t, err)
		var source strings.Builder
		for _, file := range files {
			text, err := os.ReadFile(file)
			check(t, err)
			source.Write(text)
		}
		for name := range strings.SplitSeq(strings.ReplaceAll(list[2], "`", ""), ", ") {
			if named++; !strings.Contains(source.String(), "\nfunc "+name+"(") {
				t.Errorf("%s has no %s", dir, name)
			}
		}
	}
	if all := strings.Count(string(page), "`Test"); named != all || all == 0 {
		t.Errorf("%d of %d tests are named with their package", named, all)
	}
}

// A backup is the plainest way to see every row.
func TestNoSecretIsStoredOrLoggedInTheClear(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, append([]string{"--access-log"}, upstreamtest.Flags...)...)
	setupToken := regexp.MustCompile(`token=(\S+)`).FindStringSubmatch(server.Log())[1]
	org, endpoint := server.NewOrg(t, "on"), upstreamtest.Start(t, upstreamtest.Options{})
	owner := pages.SignIn(t, org.Owner)
	const apiKey, inURL, visible = "upstream-key-55aa", "url-key-99cc", "a record's own text"
	org.Owner.Post(t, "/api/upstreams", J{"name": "mail", "url": endpoint.URL + "?key=" + inURL, "headers": J{"X-API-Key": apiKey}}).Want(201)
	org.Owner.Create(t, "notes/a", visible).Want(200)
	client := oauthtest.Register(t, server.URL, J{"token_endpoint_auth_method": "none"})
	code := oauthtest.Answer(t, owner.Get(t, client.AuthorizeURL()).Submit("Allow", nil)).Get("code")
	tokens := client.Exchange(t, code).Want(200)
	invitation := org.Owner.Post(t, "/api/invitations", J{"role": "editor"}).Want(201).Text("url")
	pages.New(server.URL).Get(t, invitation).Want(200)
	secrets := map[string]string{
		"password": harness.Password, "personal token": org.Owner.Token, "key": org.Owner.Key(t, "Writer", "write").Token,
		"key from the console": regexp.MustCompile(`csk_[\w-]+`).FindString(owner.Get(t, "/o/"+org.ID+"/connect").Submit("Make key", pages.Fields{"agent": "B"}).Body),
		"authorization code":   code, "access token": tokens.Text("access_token"), "refresh token": tokens.Text("refresh_token"),
		"invitation": regexp.MustCompile(`[\w-]+$`).FindString(invitation), "upstream header": apiKey, "upstream query": inURL, "setup token": setupToken,
		"webhook secret": strings.TrimPrefix(org.Owner.Post(t, "/api/channels", J{"kind": "webhook", "url": endpoint.URL}).Want(201).Text("secret"), "whsec_"),
	}
	base, err := url.Parse(server.URL)
	check(t, err)
	for _, cookie := range owner.HTTP.Jar.Cookies(base) {
		if cookie.Value != org.ID {
			secrets["cookie "+cookie.Name] = cookie.Value
		}
	}

	stored := everyRow(t, server)
	server.Stop()
	_, log, _ := strings.Cut(server.Log(), "Countersign is listening")
	holds := func(text string) bool {
		return strings.Contains(stored, text) || strings.Contains(stored, hex.EncodeToString([]byte(text))) || strings.Contains(log, text)
	}
	if !holds(visible) || !holds("$argon2id$") || secrets["cookie countersign"] == "" {
		t.Fatal("a record, a password's hash or the session is missing")
	}
	for name, secret := range secrets {
		if holds(secret) {
			t.Errorf("the %s, %q, is kept in the clear", name, secret)
		}
	}
}

func everyRow(t *testing.T, server *harness.Server) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "backup.zip")
	if out := harness.Run(t, server.Env(), "admin", "backup", file); out.Exit != 0 {
		t.Fatal(out.Stderr)
	}
	archive, err := zip.OpenReader(file)
	check(t, err)
	defer archive.Close()
	tables, err := fs.Glob(archive, "tables/*")
	check(t, err)
	var rows strings.Builder
	for _, table := range tables {
		text, err := fs.ReadFile(archive, table)
		check(t, err)
		rows.Write(text)
	}
	return rows.String()
}

func TestAnAgentsTextStaysTextWherePeopleReadIt(t *testing.T) {
	t.Parallel()
	const hostile = `'"><img id=injected src=x>`
	org := harness.Start(t).NewOrg(t, "on")
	agent := org.Owner.Key(t, hostile, "write").With("X-Agent-Session", hostile)
	content := func(op string) J {
		return J{"op": op, "path": "notes/" + hostile, "body": "</textarea></pre>\n\n" + hostile + op, "fields": J{hostile: hostile}, "note": hostile}
	}
	applied := agent.Change(t, content("create")).Want(200).Text("change_id")
	waiting := agent.Change(t, content("update")).Want(202).Text("proposal_id")
	plan := agent.Change(t, J{"op": "ask", "body": hostile}).Want(202).Text("proposal_id")
	record := agent.Read(t, "notes/"+hostile).Text("id")
	harness.Eventually(t, "the record can be searched", func() bool { return agent.Get(t, "/api/records?q=injected").Text("items.#") == "1" })
	owner := pages.SignIn(t, org.Owner)
	for _, path := range []string{
		"/review", "/review/" + waiting, "/review/" + waiting + "/edit", "/review/" + plan, "/review/verify", "/activity", "/activity/" + applied,
		"/records?folder=notes", "/records?q=injected", "/records/notes/" + url.PathEscape(hostile),
		"/record/" + record + "/edit", "/record/" + record + "/history", "/record/" + record + "/history/1",
	} {
		owner.Get(t, "/o/"+org.ID+path).Want(200).Count(`main:contains("id=injected")`, 1).Count("#injected", 0)
	}
}
