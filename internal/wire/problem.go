// Package wire holds the types that REST and MCP send, and the one catalogue of tools.
package wire

import (
	"context"
	"errors"
	"net/http"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/postgres"
)

// statusClientGone is the customary status of a request whose caller hung up.
const statusClientGone = 499

// Problem is an error as RFC 9457 has it.
type Problem struct { //nolint:errname // the RFC's own word
	Title   string     `json:"title"`
	Status  int        `json:"status"`
	Detail  string     `json:"detail"`
	Code    fault.Code `json:"code" doc:"A stable name for the kind of error."`
	Field   string     `json:"field,omitempty" doc:"The input at fault."`
	Pending []Pending  `json:"pending,omitempty" doc:"For a path with no record: the calling agent's proposals there."`
}

// ProblemOf returns what a caller may be told of an error. With Code internal, the error should be logged.
func ProblemOf(err error) *Problem {
	known, ok := fault.As(err)
	switch {
	case ok:
	case errors.Is(err, context.Canceled):
		known = fault.New(statusClientGone, fault.CodeUnavailable, "The request was cancelled.")
	case postgres.Unavailable(err):
		known = fault.New(http.StatusServiceUnavailable, fault.CodeUnavailable,
			"The database is busy or away. If this call was a change, it may or may not have been made. "+
				"Try again shortly. An Idempotency-Key on POST /api/changes, or a tool's idempotency_key, makes a repeat safe.")
	default:
		known = fault.New(http.StatusInternalServerError, fault.CodeInternal, "Something went wrong on the server. Its log has the cause.")
	}
	problem := &Problem{Title: http.StatusText(known.Status), Status: known.Status, Detail: known.Message, Code: known.Code, Field: known.Field}
	if missing, ok := errors.AsType[*browse.NotFoundError](err); ok {
		problem.Pending = Each(missing.Pending, pendingOf)
	}
	return problem
}

func (p *Problem) Error() string { return p.Detail }

// Answer is the gate's answer. A refusal is a problem too, whose status is the word refused.
type Answer struct {
	change.Answer
	Title  string     `json:"title,omitempty"`
	Detail string     `json:"detail,omitempty"`
	Code   fault.Code `json:"code,omitempty"`
}

// AnswerOf puts the gate's answer on the wire.
func AnswerOf(answer change.Answer) Answer {
	out := Answer{Answer: answer}
	if refusal, ok := fault.As(answer.Err()); ok {
		out.Title, out.Detail, out.Code = http.StatusText(refusal.Status), refusal.Message, refusal.Code
	}
	return out
}
