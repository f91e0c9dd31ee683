// Package fault holds the errors that are safe to show to a caller. Every other error is internal.
package fault

import (
	"errors"
	"fmt"
	"net/http"
)

// Code is the stable name of a kind of error.
type Code string

// The codes that any call may answer with. A refusal by the gate uses its because code instead.
const (
	CodeInvalid      Code = "invalid"
	CodeMalformed    Code = "malformed"
	CodeTooLarge     Code = "too-large"
	CodeUnauthorized Code = "unauthorized"
	CodePermission   Code = "permission"
	CodeNotFound     Code = "not-found"
	CodeRateLimited  Code = "rate-limited"
	CodeUnavailable  Code = "unavailable"
	CodeInternal     Code = "internal"
)

// Error is a failure with an HTTP status and a message for the caller.
type Error struct {
	Status  int
	Code    Code
	Field   string // the input at fault, if there is one
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns an Error. Prefer the constructors below where one fits.
func New(status int, code Code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// On names the input at fault.
func (e *Error) On(field string) *Error {
	named := *e
	named.Field = field
	return &named
}

// Invalid reports input that breaks a rule. The message names the field too.
func Invalid(field, format string, args ...any) *Error {
	return New(http.StatusUnprocessableEntity, CodeInvalid, format, args...).On(field)
}

// TooLarge reports input past a stated limit.
func TooLarge(field, format string, args ...any) *Error {
	return New(http.StatusRequestEntityTooLarge, CodeTooLarge, format, args...).On(field)
}

// NotFound reports that the caller has no such thing, which may be because it is not theirs to see.
func NotFound(what string) *Error {
	return New(http.StatusNotFound, CodeNotFound, "There is no such %s.", what)
}

// Forbidden reports that the caller may not do this. The message says who can.
func Forbidden(code Code, format string, args ...any) *Error {
	return New(http.StatusForbidden, code, format, args...)
}

// Conflict reports that things are no longer as the caller saw them.
func Conflict(code Code, format string, args ...any) *Error {
	return New(http.StatusConflict, code, format, args...)
}

// Unauthorized reports a credential that does not work.
func Unauthorized() *Error {
	return New(http.StatusUnauthorized, CodeUnauthorized,
		"The token is missing, expired or revoked. Send a current one as \"Authorization: Bearer TOKEN\"; a member can make one on the Connect page.")
}

// As returns the Error in err's chain, if there is one.
func As(err error) (*Error, bool) { return errors.AsType[*Error](err) }

// Has reports whether err is an Error with this code.
func Has(err error, code Code) bool {
	e, ok := As(err)
	return ok && e.Code == code
}

// OfRequest returns the Error in err's chain if it is about what was asked, so that the caller's other requests may still succeed.
// It is nil for a failure of the credential or of the server.
func OfRequest(err error) *Error {
	if e, ok := As(err); ok && e.Status != http.StatusUnauthorized && e.Status < http.StatusInternalServerError {
		return e
	}
	return nil
}
