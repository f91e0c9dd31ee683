//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
)

// goMarkdown reads the Markdown files of the Go installation, by their paths within it.
func goMarkdown(t *testing.T) map[string]string {
	t.Helper()
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, tree := map[string]string{}, os.DirFS(strings.TrimSpace(string(root)))
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := fs.ReadFile(tree, path)
		files["go/"+path] = string(text)
		return err
	})
	if err != nil || len(files) < 10 {
		t.Fatalf("found %d Markdown files: %v", len(files), err)
	}
	return files
}

// toolResult holds the members of any result that this test reads.
type toolResult struct {
	Status    string `json:"status"`
	Because   string `json:"because"`
	ReviewURL string `json:"review_url"`
	Body      string `json:"body"`
	SHA       string `json:"sha"`
}

// typeScriptClient starts main_job.mjs and returns a way to have it call a tool.
func typeScriptClient(t *testing.T, agent *harness.Agent) func(tool string, arguments harness.J) toolResult {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", "main_job.mjs")
	node.Env, node.Stderr = append(os.Environ(), agent.Env()...), os.Stderr
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	if err := errors.Join(inErr, outErr, node.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() }) // the test's context has ended it
	calls, results := json.NewEncoder(in), json.NewDecoder(out)
	return func(tool string, arguments harness.J) (result toolResult) {
		t.Helper()
		if err := errors.Join(calls.Encode(harness.J{"name": tool, "arguments": arguments}), results.Decode(&result)); err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		return result
	}
}

func TestTheMainJobWithTheTypeScriptSDKAndChromium(t *testing.T) {
	server := harness.Start(t)
	org := server.NewOrg(t, "off")
	call := typeScriptClient(t, org.Owner.Key(t, "Docs publisher", "propose"))
	want := func(tool string, arguments harness.J, status, because string) toolResult {
		t.Helper()
		result := call(tool, arguments)
		if result.Status != status || result.Because != because {
			t.Fatalf("%s %s: %s, %s; want %s, %s", tool, arguments["path"], result.Status, result.Because, status, because)
		}
		return result
	}

	const chosen = "go/src/runtime/HACKING.md"
	files, reviewURL := goMarkdown(t), ""
	for path, text := range files {
		if result := want("create", harness.J{"path": path, "body": text}, "proposed", "agent-writes-off"); path == chosen {
			reviewURL = result.ReviewURL
		}
	}

	owner := browser.SignIn(t, org.Owner)
	owner.Go(reviewURL)
	lines := strings.Split(strings.TrimSpace(files[chosen]), "\n")
	owner.Want("Docs publisher", chosen, strings.Join(strings.Fields(lines[0]), " "), strings.Join(strings.Fields(lines[len(lines)-1]), " "))
	owner.Press("Approve")
	landed := call("read", harness.J{"path": chosen})
	if landed.Body != files[chosen] {
		t.Fatalf("read back %d bytes that differ from the %d sent", len(landed.Body), len(files[chosen]))
	}

	settings := server.URL + "/o/" + org.ID + "/settings"
	owner.Go(settings)
	owner.Press("Turn on")
	owner.Want("Docs publisher")
	owner.Click(`main input[type=checkbox]`)
	owner.Press("Turn on")

	want("create", harness.J{"path": "notes/direct", "body": "Direct."}, "applied", "write-mode")
	want("edit", harness.J{"path": chosen, "expected_sha": landed.SHA, "body": landed.Body + "More.\n"}, "applied", "write-mode")
	want("edit", harness.J{"path": chosen, "expected_sha": landed.SHA, "body": "Stale."}, "proposed", "stale-edit")
	want("edit", harness.J{"path": chosen, "body": "Blind."}, "proposed", "stale-edit")
	want("change", harness.J{"op": "delete", "path": chosen}, "proposed", "always-asks")

	owner.Go(settings)
	owner.Press("Turn off")
	want("create", harness.J{"path": "notes/after", "body": "Waits."}, "proposed", "agent-writes-off")
}
