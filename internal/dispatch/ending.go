package dispatch

import (
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/execution"
)

// ending is how a call ended.
type ending struct {
	state  execution.State
	detail string
	result *sdk.CallToolResult // nil unless the tool answered
}

func notMade(why string) ending {
	return ending{state: execution.Failed, detail: "The call was not made. " + why}
}

// answered keeps what a tool answered, and nothing that belongs to the upstream's own protocol.
// An error may quote the credential that it turns down, so that is redacted.
func answered(result *sdk.CallToolResult, redact func(string) string) ending {
	if result.NeedsInput() {
		return ending{state: execution.Failed, detail: "The tool asked for more input, which Countersign cannot give."}
	}
	kept := &sdk.CallToolResult{Content: append([]sdk.Content{}, result.Content...), StructuredContent: result.StructuredContent, IsError: result.IsError}
	if !kept.IsError {
		return ending{state: execution.Succeeded, result: kept}
	}
	for _, part := range kept.Content {
		if text, ok := part.(*sdk.TextContent); ok {
			text.Text = redact(text.Text)
		}
	}
	if structured, err := json.Marshal(kept.StructuredContent); err != nil || redact(string(structured)) != string(structured) {
		kept.StructuredContent = nil
	}
	return ending{state: execution.Failed, result: kept}
}

// outcome is the ending as it is stored.
func (e ending) outcome() execution.Outcome {
	outcome := execution.Outcome{State: e.state, Detail: e.detail}
	if e.result != nil {
		var err error
		if outcome.Result, err = e.result.MarshalJSON(); err != nil {
			outcome.Detail = "Its result could not be read."
		}
	}
	return outcome
}
