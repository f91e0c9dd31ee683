package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/execution"
	"countersign/internal/id"
)

// Execution is the carrying out of an applied call or action.
type Execution struct {
	ChangeID  id.Event        `json:"change_id"`
	State     execution.State `json:"state" enum:"queued,started,succeeded,failed,unknown,expired"`
	Message   string          `json:"message"`
	Detail    string          `json:"detail,omitempty"`
	Result    jsontext.Value  `json:"result,omitzero" doc:"For a call: the tool's result, as MCP gives it."`
	ClaimBy   *time.Time      `json:"claim_by,omitzero" doc:"While queued: when it expires."`
	StartedAt *time.Time      `json:"started_at,omitzero"`
	EndedAt   *time.Time      `json:"ended_at,omitzero"`
}

// ExecutionOf puts an execution on the wire. It gives nil for nil.
func ExecutionOf(e *execution.Execution) *Execution {
	if e == nil {
		return nil
	}
	out := &Execution{
		ChangeID: e.ID, State: e.State, Message: e.Sentence(), Detail: e.Detail, Result: e.Result, StartedAt: e.StartedAt, EndedAt: e.EndedAt,
	}
	if e.State == execution.Queued {
		out.ClaimBy = &e.DueAt
	}
	return out
}
