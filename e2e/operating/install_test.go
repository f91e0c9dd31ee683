package operating

import (
	"context"
	"debug/buildinfo"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// clone copies the repository without what is built or fetched in it.
func clone(t *testing.T) string {
	t.Helper()
	dir, tree := t.TempDir(), os.DirFS(harness.Root())
	ignored, err := fs.ReadFile(tree, ".gitignore")
	check(t, err)
	leftOut := append(strings.Fields(strings.ReplaceAll(string(ignored), "/", "")), ".git")
	check(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(leftOut, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, name), 0o750)
		case entry.Name() == ".git": // a worktree's is a file
			return nil
		}
		content, err := fs.ReadFile(tree, name)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}))
	return dir
}

func TestInstalledBinariesDoTheMainJob(t *testing.T) {
	t.Parallel()
	source, elsewhere := clone(t), t.TempDir()
	build := exec.CommandContext(t.Context(), "make", "-C", source, "install", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	build.Env = append(os.Environ(), "GOBIN="+elsewhere)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	check(t, os.Rename(filepath.Join(source, "dist", "countersign-"+runtime.GOOS+"-"+runtime.GOARCH), filepath.Join(elsewhere, "copied")))
	check(t, os.RemoveAll(source))

	info, err := buildinfo.ReadFile(filepath.Join(elsewhere, "copied"))
	check(t, err)
	if !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "CGO_ENABLED" && s.Value == "0" }) {
		t.Errorf("the binary of make dist needs the C library: %v", info.Settings)
	}
	for _, name := range []string{"countersign", "copied"} {
		t.Run(name, func(t *testing.T) {
			command := exec.CommandContext(context.Background(), filepath.Join(elsewhere, name), "serve")
			command.Dir, command.Env = elsewhere, append(privateDir(t), "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"))
			doMainJob(t, harness.Launch(t, command))
		})
	}
}

// doMainJob follows docs/getting-started.md, from the setup link to a direct write.
func doMainJob(t *testing.T, server *harness.Server) {
	t.Helper()
	owner := pages.New(server.URL)
	connect := owner.Get(t, regexp.MustCompile(`http\S+/setup\S+`).FindString(server.Log())).
		Submit("Create account", pages.Fields{"email": "owner@example.com", "password": harness.Password}).
		Submit("Create org", pages.Fields{"name": "Acme"}).Want(200)
	harness.Client{URL: server.URL}.Get(t, connect.Find("link[rel=stylesheet]").AttrOr("href", "")).Want(200).Has(".button")
	made := connect.Submit("Make key", pages.Fields{"agent": "Writer"}).Want(200)
	agent := harness.Client{URL: server.URL, Token: regexp.MustCompile(`csk_[\w-]+`).FindString(made.Body)}

	asked := agent.Tool(t, "create", J{"path": "notes/first", "body": "Hello."}).Want(200, "status", "proposed", "because", "agent-writes-off")
	owner.Get(t, asked.Text("review_url")).Want(200, "Hello.").Submit("Approve", nil).Want(200)
	agent.Tool(t, "read", J{"path": "notes/first"}).Want(200, "body", "Hello.")

	raise := pages.Fields{"raise": agent.Get(t, "/api/status").Text("connection_id")}
	owner.Get(t, strings.TrimSuffix(connect.URL.Path, "/connect")+"/settings/agent-writes").Submit("Turn on", raise).Want(200)
	agent.Create(t, "notes/second", "Direct.").Want(200, "status", "applied")
	connect.Follow("Review").Follow("To verify").Want(200, "notes/second")
}
