package authority

import (
	"context"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/grant"
	"countersign/internal/ratelimit"
)

const maxAssertionLifetime = time.Hour

// SigningAlgorithms are those that a client assertion may use.
var SigningAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.PS256, jose.ES256, jose.ES384, jose.EdDSA}

// Claim is who a caller of the token, device or revocation endpoint says it is, and its proof.
type Claim struct {
	ClientID  string
	Secret    string
	Assertion string // a JWT (RFC 7523)
	Source    netip.Addr
}

func wrongClient(message string) error {
	return fault.New(http.StatusUnauthorized, grant.InvalidClient, "%s", message)
}

// Authenticate returns the client if the proof is one that it declared. A proof that is sent must hold, even where none would do.
func (a *Authority) Authenticate(ctx context.Context, claim Claim) (*grant.Client, error) {
	var assertion *jwt.JSONWebToken
	if claim.Assertion != "" {
		var unchecked jwt.Claims
		var err error
		if assertion, err = jwt.ParseSigned(claim.Assertion, SigningAlgorithms); err != nil || assertion.UnsafeClaimsWithoutVerification(&unchecked) != nil {
			return nil, wrongClient("client_assertion is not a JWT signed with an algorithm that the server's metadata lists.")
		}
		if claim.ClientID == "" {
			claim.ClientID = unchecked.Subject
		}
	}
	client, err := a.storedClient(ctx, claim.ClientID)
	if err == nil && client == nil && grant.IsDocumentURL(claim.ClientID) {
		client, err = a.fetchClient(ctx, claim.Source, claim.ClientID)
	}
	switch {
	case err != nil:
		return nil, err
	case client == nil:
		return nil, wrongClient("client_id is missing or is not registered here.")
	case assertion != nil && client.Accepts(grant.AuthPrivateKey):
		return client, a.verify(ctx, client, assertion, claim.Source)
	case claim.Secret != "" && subtle.ConstantTimeCompare(access.HashToken(claim.Secret), client.SecretHash) == 1,
		claim.Secret == "" && assertion == nil && client.Accepts(grant.AuthNone):
		return client, nil
	}
	return nil, wrongClient("The client did not prove itself by " + string(client.AuthMethod) + ", the method that it registered.")
}

func (a *Authority) verify(ctx context.Context, client *grant.Client, assertion *jwt.JSONWebToken, source netip.Addr) error {
	keys, err := a.keysOf(ctx, client, source)
	if err != nil {
		return err
	}
	var claims jwt.Claims
	if !slices.ContainsFunc(keys, func(key jose.JSONWebKey) bool { return assertion.Claims(key, &claims) == nil }) {
		return wrongClient("None of the client's keys signed client_assertion.")
	}
	expected := jwt.Expected{Issuer: client.ID, Subject: client.ID, AnyAudience: jwt.Audience{a.config.Issuer, a.config.Issuer + "/oauth/token"}}
	if claims.Validate(expected) != nil || claims.ID == "" || claims.Expiry == nil || time.Until(claims.Expiry.Time()) > maxAssertionLifetime+jwt.DefaultLeeway {
		return wrongClient("client_assertion needs the client as iss and sub, this server as aud, a jti, and an exp within the next hour.")
	}
	if err = a.count(ctx, assertionUses, client.ID+" "+claims.ID); fault.Has(err, fault.CodeRateLimited) {
		return wrongClient("client_assertion has been used before.")
	}
	return err
}

func (a *Authority) keysOf(ctx context.Context, client *grant.Client, source netip.Addr) ([]jose.JSONWebKey, error) {
	document := client.Keys
	if document == nil {
		if err := a.count(ctx, documentReads, ratelimit.Source(source)); err != nil {
			return nil, err
		}
		// Not invalid_client, on which a client would throw its tokens away.
		if err := fetch(ctx, a.config.Outbound, client.KeysURI, &document); err != nil {
			return nil, grant.Refuse(grant.InvalidRequest, "The client's key set %v.", err)
		}
	}
	var set jose.JSONWebKeySet
	if json.Unmarshal(document, &set) != nil {
		return nil, wrongClient("The client's key set is not a JWK set.")
	}
	return set.Keys, nil
}
