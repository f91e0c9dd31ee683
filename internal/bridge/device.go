package bridge

import (
	"context"
	"time"

	"golang.org/x/oauth2"

	"countersign/internal/policy"
)

// Request is what a computer asks for. The person has the last word, in the browser.
type Request struct {
	Agent     string
	Computer  string
	Scope     policy.Scope
	WriteMode policy.WriteMode
}

// Authorize runs the device flow. It calls show with the code and the page, and returns once the person has answered.
func Authorize(ctx context.Context, serverURL string, request Request, show func(code, page string)) (Credential, error) {
	ctx, config := oauthConfig(ctx, serverURL)
	config.Scopes = []string{string(request.Scope)}
	device, err := config.DeviceAuth(ctx, oauth2.SetAuthURLParam("agent", request.Agent),
		oauth2.SetAuthURLParam("computer", request.Computer), oauth2.SetAuthURLParam("write_mode", string(request.WriteMode)))
	if err != nil {
		return Credential{}, explain(serverURL, err)
	}
	show(device.UserCode, device.VerificationURIComplete)
	device.Expiry = time.Time{} // the server says when it is too late, and in better words
	token, err := config.DeviceAccessToken(ctx, device)
	if err != nil {
		return Credential{}, explain(serverURL, err)
	}
	return credentialOf(serverURL, token), nil
}
