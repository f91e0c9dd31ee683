package execution

import (
	"strings"

	"github.com/go-json-experiment/json"

	"countersign/internal/change"
)

// Sentence says how the execution stands, to its agent and to a reviewer.
func (e *Execution) Sentence() string {
	switch e.State {
	case Queued:
		return "It has not been carried out yet."
	case Started:
		return "It is being carried out."
	case Succeeded:
		return "It was carried out."
	case Failed:
		return "It failed, and will not be tried again."
	case Expired:
		return "It was never carried out: its time ran out first."
	default:
		return "It was started, but its outcome is unknown: it may or may not have happened. " +
			"Countersign never tries again by itself, so check the other system before asking again."
	}
}

// Section shows the execution on its Request.
func (e *Execution) Section() change.Section {
	var rows change.Rows
	if e.Detail != "" {
		rows.Add("Detail", e.Detail)
	}
	if e.Result != nil {
		rows.Add("Result", e.resultText())
	}
	return change.Section{Title: "Outcome: " + string(e.State), Says: e.Sentence(), Rows: rows}
}

// resultText is the text of a tool's result, with the type of each part that is not text.
func (e *Execution) resultText() string {
	var result struct {
		Content []struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"content"`
	}
	if json.Unmarshal(e.Result, &result) != nil || len(result.Content) == 0 {
		return change.Readable(e.Result)
	}
	parts := make([]string, len(result.Content))
	for i, part := range result.Content {
		if parts[i] = part.Text; part.Type != "text" {
			parts[i] = "(" + part.Type + ")"
		}
	}
	return strings.Join(parts, "\n\n")
}
