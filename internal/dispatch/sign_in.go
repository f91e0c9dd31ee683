package dispatch

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/upstream"
)

const (
	// CallbackPath is where an upstream's authorisation server sends the browser back to.
	CallbackPath = "/upstreams/callback"
	// CodeSignIn means that signing in to an upstream did not work.
	CodeSignIn fault.Code = "upstream-sign-in"

	signInLife = 15 * time.Minute
	stateOwner = "upstream sign-in"
)

// SignIn is one person's signing in to an upstream. It travels, encrypted, as OAuth's state.
type SignIn struct {
	Org      id.Org      `json:"o"`
	Upstream id.Upstream `json:"u"`
	Account  id.Account  `json:"a"`
	Revision int         `json:"r"` // finishing moves it on, so a state works once
	Verifier string      `json:"v"`
	Until    int64       `json:"t"`
}

func signInFailed(format string, args ...any) error {
	return fault.New(http.StatusUnprocessableEntity, CodeSignIn, format, args...)
}

func (d *Dispatcher) oauthConfig(c *upstream.Client) *oauth2.Config {
	style := oauth2.AuthStyleInHeader
	if c.Secret == "" || c.SecretInBody {
		style = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID: c.ID, ClientSecret: c.Secret, Scopes: strings.Fields(c.Scope), RedirectURL: d.BaseURL + CallbackPath,
		Endpoint: oauth2.Endpoint{AuthURL: c.AuthURL, TokenURL: c.TokenURL, AuthStyle: style},
	}
}

// BeginSignIn returns the address at which the caller, in a browser, lets Countersign use the upstream.
func (d *Dispatcher) BeginSignIn(ctx context.Context, credential access.Credential, upstreamID id.Upstream) (string, error) {
	view, u, err := d.managed(ctx, credential, upstreamID)
	if err != nil {
		return "", err
	}
	if u.Auth != upstream.ByOAuth {
		return "", signInFailed("%s does not use OAuth.", u.Name)
	}
	s, err := d.open(u)
	if err != nil {
		return "", err
	}
	if s.Client.TokenURL == "" {
		if err := d.discover(ctx, s); err != nil {
			return "", err
		}
		if err := d.reseal(ctx, credential, u, u.Seal(d.Key, s)); err != nil {
			return "", err
		}
	}
	signIn := SignIn{
		Org: u.Org, Upstream: u.ID, Account: view.Person.ID, Revision: u.Revision,
		Verifier: oauth2.GenerateVerifier(), Until: time.Now().Add(signInLife).Unix(),
	}
	state := base64.RawURLEncoding.EncodeToString(d.Key.Seal(stateOwner, change.Encode(signIn)))
	return d.oauthConfig(&s.Client).AuthCodeURL(state,
		oauth2.S256ChallengeOption(signIn.Verifier), oauth2.SetAuthURLParam("resource", s.Client.Resource)), nil
}

// FinishSignIn takes the query that the browser came back with. Only the account that began can finish.
// To that account it returns the sign-in even with an error.
func (d *Dispatcher) FinishSignIn(ctx context.Context, account id.Account, query url.Values) (signIn SignIn, err error) {
	stale := signInFailed("This sign-in has expired, was used already, or was begun by another account. Start again in Settings under Upstreams.")
	state, err := base64.RawURLEncoding.DecodeString(query.Get("state"))
	if err == nil {
		state, err = d.Key.Open(stateOwner, state)
	}
	if err != nil || json.Unmarshal(state, &signIn) != nil || signIn.Account != account {
		return SignIn{}, stale
	}
	credential := access.ForSession(signIn.Org, account)
	_, u, err := d.managed(ctx, credential, signIn.Upstream)
	if err != nil {
		return signIn, err
	}
	s, err := d.open(u)
	switch issuer := query.Get("iss"); {
	case err != nil:
		return signIn, err
	case u.Revision != signIn.Revision, time.Now().Unix() > signIn.Until:
		return signIn, stale
	case issuer != s.Client.Issuer && (issuer != "" || s.Client.NamesIssuer):
		return signIn, signInFailed("The answer did not come from the authorisation server of %s, so it was not used.", u.Name)
	case query.Get("code") == "":
		return signIn, signInFailed("Signing in to %s was not allowed (%.60q). Nothing was changed.", u.Name, query.Get("error"))
	}
	exchange, cancel := d.tokenContext(ctx)
	defer cancel()
	token, err := d.oauthConfig(&s.Client).Exchange(exchange, query.Get("code"),
		oauth2.VerifierOption(signIn.Verifier), oauth2.SetAuthURLParam("resource", s.Client.Resource))
	if err != nil {
		return signIn, signInFailed("Signing in to %s did not work. %s", u.Name, explainToken(err))
	}
	s.Token = tokenOf(token)
	return signIn, d.reseal(ctx, credential, u, u.Seal(d.Key, s))
}
