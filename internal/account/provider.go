package account

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/loopback"
)

// CodeSignOnFailed is the error of a single sign-on that did not end in an identity.
const CodeSignOnFailed fault.Code = "sign-on-failed"

const providerTimeout = 15 * time.Second

// ProviderConfig names the operator's OpenID Connect provider.
type ProviderConfig struct {
	Name         string // on the sign-in button
	Issuer       string
	ClientID     string
	ClientSecret string
	RedirectURL  string
	Domains      []string // whose people get an account without an invitation
	Log          *slog.Logger
}

// Provider signs people in by OpenID Connect.
type Provider struct {
	config     ProviderConfig
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider checks the configuration without connecting, so that a provider that is down stops nothing else.
func NewProvider(config ProviderConfig) (*Provider, error) {
	config.Name = cmp.Or(strings.TrimSpace(config.Name), "single sign-on")
	config.Issuer, config.ClientID = strings.TrimSpace(config.Issuer), strings.TrimSpace(config.ClientID)
	issuer, err := url.Parse(config.Issuer)
	if err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !loopback.Is(issuer)) {
		return nil, fmt.Errorf("the issuer must be an https address, such as https://login.example.com, not %q", config.Issuer)
	}
	if config.ClientID == "" {
		return nil, errors.New("an issuer needs a client id")
	}
	return &Provider{config: config, client: &http.Client{Timeout: providerTimeout}}, nil
}

// Name is what people call the provider, or "" if there is none.
func (p *Provider) Name() string {
	if p == nil {
		return ""
	}
	return p.config.Name
}

// Admits reports whether someone with this verified email gets an account without an invitation.
func (p *Provider) Admits(email string) bool {
	return slices.ContainsFunc(p.config.Domains, func(domain string) bool {
		return strings.HasSuffix(email, "@"+strings.TrimPrefix(strings.ToLower(strings.TrimSpace(domain)), "@"))
	})
}

// Trip is a random secret that a browser keeps while it visits the provider.
// The state, the nonce and the PKCE verifier all come from it.
type Trip string

func (t Trip) derive(what string) string {
	return base64.RawURLEncoding.EncodeToString(digest(what, string(t)))
}

// Start returns the provider's page to send the browser to.
func (p *Provider) Start(ctx context.Context, trip Trip) (string, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return "", p.failed(ctx, err)
	}
	return p.oauth(provider).AuthCodeURL(trip.derive("state"), oidc.Nonce(trip.derive("nonce")), oauth2.S256ChallengeOption(trip.derive("verifier"))), nil
}

// Finish takes the query that the provider sent the browser back with, and returns whom it vouches for.
func (p *Provider) Finish(ctx context.Context, trip Trip, answer url.Values) (Identity, error) {
	if trip == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(trip.derive("state"))) != 1 {
		return Identity{}, fault.Forbidden(CodeSignOnFailed, "This sign-in did not start in this browser, or took too long. Start it again.")
	}
	if answer.Has("error") {
		return Identity{}, fault.Forbidden(CodeSignOnFailed, "The provider did not sign you in. It said: %.100s.", answer.Get("error"))
	}
	identity, said, err := p.redeem(oidc.ClientContext(ctx, p.client), trip, answer.Get("code"))
	if err != nil {
		return Identity{}, p.failed(ctx, err)
	}
	identity.Email, err = ParseEmail(said.Email)
	// Lowering the case turns a few other letters into ASCII ones, which would spell someone else's address.
	if err != nil || !bool(said.EmailVerified) || len(identity.Email) != len(strings.TrimSpace(said.Email)) {
		return Identity{}, fault.Forbidden(CodeSignOnFailed, "The provider gave no verified email for you. Verify your email there, then sign in again.")
	}
	identity.Name, _ = change.ParseName("name", said.Name) // they can type one instead
	return identity, nil
}

type claims struct {
	Email         string `json:"email"`
	EmailVerified truth  `json:"email_verified"`
	Name          string `json:"name"`
}

// truth is a claim that some providers send as text.
type truth bool

func (t *truth) UnmarshalJSON(data []byte) error {
	*t = string(data) == `true` || string(data) == `"true"`
	return nil
}

func (p *Provider) redeem(ctx context.Context, trip Trip, code string) (identity Identity, said claims, err error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return identity, said, err
	}
	token, err := p.oauth(provider).Exchange(ctx, code, oauth2.VerifierOption(trip.derive("verifier")))
	if err != nil {
		return identity, said, err
	}
	raw, _ := token.Extra("id_token").(string)
	signed, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return identity, said, err
	}
	if signed.Nonce != trip.derive("nonce") || signed.Subject == "" {
		return identity, said, errors.New("the ID token has another sign-in's nonce, or no subject")
	}
	identity = Identity{Issuer: p.config.Issuer, Subject: signed.Subject}
	if err := signed.Claims(&said); err != nil || bool(said.EmailVerified) {
		return identity, said, err
	}
	// The standard lets a provider keep these claims out of the token.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return identity, said, err
	}
	if info.Subject != signed.Subject {
		return identity, said, errors.New("the user info is about another subject")
	}
	said = claims{}
	err = info.Claims(&said)
	return identity, said, err
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if provider := p.discovered.Load(); provider != nil {
		return provider, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err == nil {
		p.discovered.Store(provider)
	}
	return provider, err
}

func (p *Provider) oauth(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, RedirectURL: p.config.RedirectURL,
		Endpoint: provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}
}

// failed tells the operator the cause, which is not for a stranger's eyes.
func (p *Provider) failed(ctx context.Context, cause error) error {
	p.config.Log.WarnContext(ctx, "single sign-on failed", "issuer", p.config.Issuer, "error", cause)
	return fault.New(http.StatusFailedDependency, CodeSignOnFailed,
		"The provider could not be reached, or its answer could not be trusted. Try again; if it fails again, this server's log tells its operator why.")
}
