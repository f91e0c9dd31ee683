package grant

import (
	"net/http"

	"countersign/internal/fault"
)

// The error codes that OAuth's specifications name.
const (
	InvalidRequest          fault.Code = "invalid_request"
	InvalidClient           fault.Code = "invalid_client"
	InvalidGrant            fault.Code = "invalid_grant"
	InvalidTarget           fault.Code = "invalid_target"
	InvalidMetadata         fault.Code = "invalid_client_metadata"
	InvalidRedirectURI      fault.Code = "invalid_redirect_uri"
	UnauthorizedClient      fault.Code = "unauthorized_client"
	UnsupportedGrantType    fault.Code = "unsupported_grant_type"
	UnsupportedResponseType fault.Code = "unsupported_response_type"
	AccessDenied            fault.Code = "access_denied"
	AuthorizationPending    fault.Code = "authorization_pending"
	SlowDown                fault.Code = "slow_down"
	ExpiredToken            fault.Code = "expired_token"
)

// Refuse returns an error with one of these codes.
func Refuse(code fault.Code, format string, args ...any) error {
	return fault.New(http.StatusBadRequest, code, format, args...)
}
