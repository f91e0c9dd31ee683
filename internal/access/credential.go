// Package access is the one joined read of who is calling and what holds for them.
// Nothing about access outlives a request, except compiled rules, folders and kinds,
// which are kept under the policy version that the request has just read.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// TokenKind is a token's prefix.
type TokenKind string

// The kinds of token.
const (
	KeyToken      TokenKind = "csk_"
	OAuthToken    TokenKind = "cso_"
	PersonalToken TokenKind = "csp_"
)

const (
	prefixLength = len(KeyToken)
	secretLength = 32
	orgLength    = len(id.Org{})
)

// NewToken returns a token to show once and the hash to store. A token starts with its org's id,
// so that the org's lock and rows can be asked for in the same round trip that checks it.
func NewToken(kind TokenKind, org id.Org) (token string, hash []byte) {
	raw := make([]byte, orgLength+secretLength)
	copy(raw, org[:])
	_, _ = rand.Read(raw[orgLength:]) // never fails
	token = string(kind) + base64.RawURLEncoding.EncodeToString(raw)
	return token, HashToken(token)
}

// HashToken returns the form in which a token is stored.
func HashToken(token string) []byte {
	hash := sha256.Sum256([]byte(token))
	return hash[:]
}

// Credential is a claim to act in an org. Nothing in it is checked until it is read.
type Credential struct {
	Org id.Org

	tokenHash  []byte
	account    id.Account
	generation *int
	agent      bool

	posting policy.Choice
	session string
}

// ForSession is the credential of a person signed in to the console.
func ForSession(org id.Org, account id.Account) Credential {
	return Credential{Org: org, account: account}
}

// InGeneration makes a session's credential fail once the account's sessions have been ended.
func (c Credential) InGeneration(generation int) Credential {
	c.generation = &generation
	return c
}

// ForToken is the credential of a key, an OAuth access token or a personal token.
func ForToken(token string) (Credential, error) {
	if len(token) != prefixLength+base64.RawURLEncoding.EncodedLen(orgLength+secretLength) {
		return Credential{}, fault.Unauthorized()
	}
	raw, err := base64.RawURLEncoding.DecodeString(token[prefixLength:])
	if err != nil || len(raw) != orgLength+secretLength {
		return Credential{}, fault.Unauthorized()
	}
	return Credential{Org: id.Org(raw), tokenHash: HashToken(token), agent: TokenKind(token[:prefixLength]) != PersonalToken}, nil
}

// ForHeaders is the credential of an HTTP request, whose headers get returns.
func ForHeaders(get func(name string) string) (Credential, error) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(get("Authorization")), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Credential{}, fault.Unauthorized()
	}
	credential, err := ForToken(strings.TrimSpace(token))
	if err != nil {
		return credential, err
	}
	credential.posting = policy.Choice(strings.ToLower(strings.TrimSpace(get("X-Agent-Posting"))))
	if label := get("X-Agent-Session"); label != "" {
		credential.session, err = change.ParseName("X-Agent-Session", label)
	}
	return credential, err
}

// ClaimsAgent reports whether the credential, if it is good, is an agent's.
func (c Credential) ClaimsAgent() bool { return c.agent }

// AskedAutopilot reports whether the request's header asked for autopilot, whether or not that counts.
func (c Credential) AskedAutopilot() bool { return c.posting == policy.ChoseAutopilot }
