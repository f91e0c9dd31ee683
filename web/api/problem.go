package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

const challengeHeader, challenge = "Www-Authenticate", "Bearer"

// badInput lists the statuses that a call can get before its token has been checked.
var badInput = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// problemError is how huma learns a problem's status and type.
type problemError struct{ *wire.Problem }

func (p problemError) GetStatus() int { return p.Status }

func (problemError) ContentType(string) string { return problemType }

// answerError carries the gate's answer out of a route whose own answer it replaces: a proposal or a refusal.
type answerError struct{ wire.Answer }

func (e *answerError) Error() string { return e.Message }

func (e *answerError) GetStatus() int { return e.HTTPStatus() }

func (e *answerError) ContentType(string) string {
	if e.Status == policy.Refused {
		return problemType
	}
	return jsonType
}

func (a *API) fail(ctx context.Context, operation string, err error) error {
	if answer, ok := errors.AsType[*answerError](err); ok {
		return answer
	}
	problem := problemError{wire.ProblemOf(err)}
	switch {
	case problem.Status == http.StatusUnauthorized:
		return huma.ErrorWithHeaders(problem, http.Header{challengeHeader: {challenge}})
	case problem.Status >= http.StatusInternalServerError:
		a.log.ErrorContext(ctx, "call failed", "operation", operation, "error", err)
	}
	return problem
}

// ownAPI is the key of an operation's API in its metadata.
const ownAPI = "api"

// failBeforeRoute answers for huma, which refuses bad parameters and a body that is too large before a route runs.
func failBeforeRoute(ctx huma.Context, status int, message string, details ...error) huma.StatusError {
	invalid := fault.New(status, fault.CodeMalformed, "%s.", message)
	if status == http.StatusRequestEntityTooLarge {
		invalid = fault.TooLarge("request", "request is larger than the limit of %d bytes.", change.MaxRequest)
	} else if detail, ok := errors.AsType[*huma.ErrorDetail](errors.Join(details...)); ok {
		_, field, _ := strings.Cut(detail.Location, ".")
		invalid = fault.Invalid(field, "%s is not valid: %s.", field, detail.Message)
	}
	var call Call
	call.Resolve(ctx)
	a, _ := ctx.Operation().Metadata[ownAPI].(*API)
	problem := wire.ProblemOf(a.unlessStranger(ctx.Context(), &call, invalid))
	if problem.Status == http.StatusUnauthorized {
		ctx.SetHeader(challengeHeader, challenge)
	}
	return problemError{problem}
}

// unlessStranger returns err, unless the token is no good.
func (a *API) unlessStranger(ctx context.Context, c *Call, err error) error {
	e := fault.OfRequest(err)
	switch {
	case fault.Has(c.err, fault.CodeUnauthorized):
		return c.err
	case e != nil && slices.Contains(badInput, e.Status):
		return a.reader.UnlessStranger(ctx, c.credential, err)
	}
	return err
}
