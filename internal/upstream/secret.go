package upstream

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/outbound"
	"countersign/internal/secret"
)

const (
	maxURL     = 2000
	maxHeaders = 20
	// MaxCredential bounds one header's value, a client's id, its secret and its scope.
	MaxCredential = 8000
)

// Secret is all about an upstream that is encrypted at rest and never shown again.
type Secret struct {
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Client  Client            `json:"client,omitzero"`
	Token   Token             `json:"token,omitzero"`
}

// Client is Countersign as an OAuth client of the upstream's authorisation server.
type Client struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
	Scope  string `json:"scope"`
	// The rest is discovered once, so an upstream cannot later send the client's secret elsewhere.
	Issuer       string `json:"issuer"`
	NamesIssuer  bool   `json:"names_issuer"`
	AuthURL      string `json:"auth_url"`
	TokenURL     string `json:"token_url"`
	Resource     string `json:"resource"`
	SecretInBody bool   `json:"secret_in_body"`
}

// Token is what signing in to an upstream gave.
type Token struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh"`
	Expiry  time.Time `json:"expiry,omitzero"`
}

func (u *Upstream) owner() string { return "upstream " + u.ID.String() }

// Seal encrypts a secret for this upstream alone.
func (u *Upstream) Seal(key *secret.Key, s *Secret) []byte {
	return key.Seal(u.owner(), change.Encode(s))
}

// Open decrypts the upstream's secret.
func (u *Upstream) Open(key *secret.Key) (*Secret, error) {
	plain, err := key.Open(u.owner(), u.Sealed)
	if err != nil {
		return nil, err
	}
	var s Secret
	return &s, json.Unmarshal(plain, &s)
}

// Redact takes the credential out of text that an upstream wrote, such as an error that quotes a header.
func (s *Secret) Redact(text string) string {
	const shortest = 6 // shorter words, such as "Basic", are no secret
	values := []string{s.Client.Secret, s.Token.Access, s.Token.Refresh}
	for _, value := range s.Headers {
		values = append(values, strings.Fields(value)...)
	}
	if parsed, err := url.Parse(s.URL); err == nil {
		values = append(values, strings.FieldsFunc(parsed.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) })...)
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one may be a part of another
	for _, value := range values {
		if len(value) >= shortest && !strings.EqualFold(value, "Bearer") {
			text = strings.ReplaceAll(text, value, "[secret]")
		}
	}
	return text
}

// ParseURL checks the address of a streamable HTTP server. Its errors never repeat the address.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if err := change.CheckText("url", text, maxURL); err != nil {
		return nil, err
	}
	parsed, whole := outbound.ParseURL(text)
	switch {
	case !whole:
		return nil, fault.Invalid("url", "Give the server's whole address, such as https://mcp.example.com/mcp.")
	case parsed.User != nil:
		return nil, fault.Invalid("url", "The address may not hold a name or a password. Send them in an Authorization header.")
	}
	parsed.Host, parsed.Fragment = strings.ToLower(parsed.Host), ""
	return parsed, nil
}

// With Idempotency-Key set, net/http would send a call again by itself.
var ownHeaders = []string{
	"Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Host", "Idempotency-Key",
	"Last-Event-Id", "Transfer-Encoding", "Upgrade", "X-Idempotency-Key",
}

// ParseHeaders cleans the headers that go with every request. Its errors never repeat what was given.
func ParseHeaders(given map[string]string) (map[string]string, error) {
	if len(given) > maxHeaders {
		return nil, fault.Invalid("headers", "headers may be at most %d.", maxHeaders)
	}
	headers := make(map[string]string, len(given))
	for name, value := range given {
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		_, repeated := headers[name]
		switch {
		case name == "", len(name) > change.MaxName, strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) }):
			return nil, fault.Invalid("headers", "headers must have names of letters, digits and hyphens, such as Authorization.")
		case slices.Contains(ownHeaders, name), strings.HasPrefix(name, "Mcp-"):
			return nil, fault.Invalid("headers", "headers cannot set %s, which is Countersign's to send.", name)
		case repeated:
			return nil, fault.Invalid("headers", "headers name %s twice.", name)
		case value == "", len(value) > MaxCredential, strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }):
			return nil, fault.Invalid("headers", "headers must each have a value on one line, of at most %d bytes, with no invisible character.", MaxCredential)
		}
		headers[name] = value
	}
	return headers, nil
}

// QueueBeginRefresh reports whether this server has, for that long, the sole right to renew the token in u's secret.
func QueueBeginRefresh(b *pgx.Batch, u *Upstream, within time.Duration, won *bool) {
	change.QueueValue(b, won, `UPDATE upstreams SET refreshing_until = clock_timestamp() + $3::interval
		WHERE id = $1 AND secret = $2 AND refreshing_until < clock_timestamp() RETURNING true`, u.ID, u.Sealed, within)
}

// QueueEndRefresh stores the renewed secret, unless a person has replaced it meanwhile.
func QueueEndRefresh(b *pgx.Batch, u *Upstream, sealed []byte) {
	b.Queue(`UPDATE upstreams SET secret = $3, refreshing_until = '-infinity' WHERE id = $1 AND secret = $2`, u.ID, u.Sealed, sealed)
}
