package policyfile

import (
	"testing"

	"countersign/internal/fault"
)

func FuzzSteps(f *testing.F) {
	for _, seed := range []string{
		"settings:\n  agent_writes: on\n  session_budget: none\nfolders:\n  notes: propose\nagents: []\nrules:\n  - verdict: never\n    path: secret/**\n",
		"rules:\n  - {verdict: ask, when: 'after.fields.total > 1000'}\n", "agents:\n  - name: Writer\n", "\ufeffrules: &a [*a]\r\n",
		"", "---\n---\n", "rules: *missing", "? [a]\n: b", "settings: {<<: {}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		steps, err := new(Present).Steps(text)
		if known, ok := fault.As(err); err != nil && (!ok || known.Field != "yaml") {
			t.Fatalf("the error is not about the file: %v", err)
		}
		for _, step := range steps {
			if step.Says == "" || step.Change.Op == "" {
				t.Fatalf("%q has the step %+v", text, step)
			}
		}
	})
}
