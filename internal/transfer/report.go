package transfer

import (
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"

	"countersign/internal/fault"
)

// Outcome is what became of one file.
type Outcome string

// The outcomes. Only the last two need a person's attention.
const (
	Unchanged Outcome = "unchanged"
	Skipped   Outcome = "skipped"
	Updated   Outcome = "updated"
	Created   Outcome = "created"
	Proposed  Outcome = "proposed"
	Conflict  Outcome = "conflict"
	Failed    Outcome = "failed"
)

// byWeight says which outcome stands for a file that had several.
var byWeight = []Outcome{Unchanged, Skipped, Updated, Created, Proposed, Conflict, Failed}

// Result is what became of one file, and why.
type Result struct {
	File      string  `json:"file"`
	Path      string  `json:"path,omitempty"`
	Outcome   Outcome `json:"outcome"`
	Detail    string  `json:"detail,omitempty"`
	ReviewURL string  `json:"review_url,omitempty"`
}

func (r Result) as(outcome Outcome, detail string) Result {
	r.Outcome, r.Detail = outcome, detail
	return r
}

func (r Result) failed(err error) Result {
	if problem, ok := fault.As(err); ok && problem.Status == http.StatusConflict {
		return r.as(Conflict, problem.Message)
	}
	return r.as(Failed, cause(err))
}

// cause leaves out the file's name, which its Result has.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

// Report sums up a transfer.
type Report struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Proposed  int `json:"proposed"`
	Unchanged int `json:"unchanged"`
	Skipped   int `json:"skipped"`
	Conflicts int `json:"conflicts"`
	Failed    int `json:"failed"`
	// Ignored counts the files that are not Markdown.
	Ignored int `json:"ignored"`
	// Files lists every file that is not unchanged, by name.
	Files []Result `json:"files"`
}

func (t *transfer) report(result Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Index(byWeight, result.Outcome) > slices.Index(byWeight, t.results[result.File].Outcome) {
		t.results[result.File] = result
	}
}

func (t *transfer) sumUp() *Report {
	r := &Report{Ignored: t.ignored}
	counts := map[Outcome]*int{
		Created: &r.Created, Updated: &r.Updated, Proposed: &r.Proposed, Unchanged: &r.Unchanged, Skipped: &r.Skipped, Conflict: &r.Conflicts, Failed: &r.Failed,
	}
	for _, name := range slices.Sorted(maps.Keys(t.results)) {
		result := t.results[name]
		if *counts[result.Outcome]++; result.Outcome != Unchanged {
			r.Files = append(r.Files, result)
		}
	}
	return r
}
