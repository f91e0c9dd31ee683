//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

// typeScriptAgent connects the official client, and returns the tools that it sees and a way to call them.
func typeScriptAgent(t *testing.T, agent *harness.Agent) (tools []string, call func(name string, arguments harness.J) *harness.Response) {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", "gateway.mjs")
	node.Env, node.Stderr = append(os.Environ(), agent.Env()...), t.Output()
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	if err := errors.Join(inErr, outErr, node.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() }) // the test's end kills it
	answers := json.NewDecoder(out)
	next := func() *harness.Response {
		var answer json.RawMessage
		if err := answers.Decode(&answer); err != nil {
			t.Fatalf("the client stopped: %v", err)
		}
		return &harness.Response{Body: answer}
	}
	return next().Each("tools", "name"), func(name string, arguments harness.J) *harness.Response {
		t.Helper()
		if err := json.NewEncoder(in).Encode(harness.J{"name": name, "arguments": arguments}); err != nil {
			t.Fatal(err)
		}
		answer := next()
		if answer.Text("isError") == "true" {
			t.Fatalf("%s: %s", name, answer.Body)
		}
		return answer
	}
}

func TestGatewayFrontsTheReferenceServers(t *testing.T) {
	t.Parallel()
	files, own := t.TempDir(), t.TempDir()
	bin := filepath.Join(harness.Root(), "e2e", "interop", "node_modules", ".bin")
	config, err := json.Marshal(harness.J{"mcpServers": harness.J{
		"files": harness.J{"command": filepath.Join(bin, "mcp-server-filesystem"), "args": []string{files}, "orgs": []string{"*"}},
		"memory": harness.J{
			"command": filepath.Join(bin, "mcp-server-memory"), "env": harness.J{"MEMORY_FILE_PATH": filepath.Join(own, "memory.jsonl")}, "orgs": []string{"*"},
		},
	}})
	err = errors.Join(err, os.WriteFile(filepath.Join(own, "upstreams.json"), config, 0o600), os.WriteFile(filepath.Join(files, "old.txt"), []byte("Hello"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	org := harness.Start(t, "--upstreams", filepath.Join(own, "upstreams.json")).NewOrg(t, "on")
	agent := org.Owner.Key(t, "Writer", "write")
	fileServer := upstreamtest.Front(t, org.Owner, harness.J{"name": "fs", "command": "files"}, agent)
	memory := upstreamtest.Front(t, org.Owner, harness.J{"name": "memory", "command": "memory"}, agent)
	upstreamtest.Confirm(t, org.Owner, memory, map[string]string{"memory_create_entities": "routine"})

	tools, call := typeScriptAgent(t, agent)
	for _, upstream := range []string{fileServer, memory} {
		for _, name := range org.Owner.Get(t, "/api/upstreams/"+upstream).Each("tools", "name") {
			if !slices.Contains(tools, name) {
				t.Errorf("the client does not see %s", name)
			}
		}
	}
	if text := call("fs_read_text_file", harness.J{"path": filepath.Join(files, "old.txt")}).Text("content.0.text"); text != "Hello" {
		t.Errorf("a read gave %q", text)
	}

	const content = "Line one\r\nCaf\u00e9\n"
	yes, no := filepath.Join(files, "yes.txt"), filepath.Join(files, "no.txt")
	approved := call("fs_write_file", harness.J{"path": yes, "content": content}).Text("structuredContent.proposal_id")
	rejected := call("fs_write_file", harness.J{"path": no, "content": content}).Text("structuredContent.proposal_id")
	org.Owner.Post(t, "/api/proposals/"+rejected+"/reject", nil).Want(200)
	if _, err := os.Stat(yes); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the file is there before its approval: %v", err)
	}
	org.Owner.Approve(t, approved).Want(200)
	if result := call("proposal", harness.J{"proposal_id": approved, "wait": 55}); !strings.Contains(result.Text("content.1.text"), yes) {
		t.Errorf("the agent collected %s", result.Body)
	}
	if written, err := os.ReadFile(yes); string(written) != content {
		t.Errorf("the approved file holds %q, %v", written, err)
	}

	call("memory_create_entities", harness.J{"entities": []harness.J{{"name": "Plan", "entityType": "note", "observations": []string{}}}})
	deletion := call("memory_delete_entities", harness.J{"entityNames": []string{"Plan"}}).Text("structuredContent.because")
	if kept := call("memory_read_graph", harness.J{}).Text("structuredContent.entities.0.name"); kept != "Plan" || deletion != "always-asks" {
		t.Errorf("the graph holds %q after a deletion that met %q", kept, deletion)
	}
	if _, err := os.Stat(no); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the rejected file is there: %v", err)
	}
}
