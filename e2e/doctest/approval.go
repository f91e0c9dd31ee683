// Package doctest runs the examples in the docs against a real server.
package doctest

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/policy"
)

// Extract writes a page's first code block in a language to a file of that name, and returns its path.
func Extract(t *testing.T, page, language, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
	_, rest, found := strings.Cut(string(text), "```"+language+"\n")
	if err != nil || !found {
		t.Fatalf("%s has no example in %s: %v", page, language, err)
	}
	code, _, _ := strings.Cut(rest, "```")
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// ApprovalExample runs an example of the Approval API through each way that its action can end.
func ApprovalExample(t *testing.T, s *harness.Server, program string, args ...string) {
	t.Helper()
	o := s.NewOrg(t, policy.On)
	app := o.Owner.Key(t, "Billing", "write")
	run := func(ending string, refunds bool, decide func(proposal string)) {
		var output bytes.Buffer
		command := exec.CommandContext(t.Context(), program, args...)
		command.Env, command.Stdout, command.Stderr = append(os.Environ(), app.Env()...), &output, &output
		exited := make(chan error, 1)
		go func() { exited <- command.Run() }()
		if decide != nil {
			var proposal string
			harness.Eventually(t, "the example asks", func() bool {
				proposal = o.Owner.Get(t, "/api/proposals?state=pending").Text("items.0.id")
				return proposal != "" || len(exited) > 0
			})
			if proposal != "" {
				decide(proposal)
			}
		}
		err := <-exited
		if (err == nil) != refunds || strings.Contains(output.String(), `refunding {"order":"A-17","cents":1250}`) != refunds {
			t.Fatalf("%s: %v\n%s", ending, err, &output)
		}
	}
	run("approved", true, func(proposal string) { o.Owner.Approve(t, proposal).Want(http.StatusOK) })
	o.Owner.Get(t, "/api/audit").Want(http.StatusOK, "items.0.action", "execution_succeeded")
	run("rejected", false, func(proposal string) {
		o.Owner.Post(t, "/api/proposals/"+proposal+"/reject", harness.J{}).Want(http.StatusOK)
	})
	run("refused as already rejected", false, nil)
	o.Owner.Do(t, http.MethodPut, "/api/actions/refund", harness.J{"effect": "edit"}).Want(http.StatusOK)
	run("applied", true, nil)
}
