// Package grant holds what OAuth stores: clients, the grants behind connections, refresh tokens and device requests.
package grant

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
)

// CommandLine is the id of the client that countersign connect is. Every server has it.
const CommandLine = "countersign"

// The limits on what a client says of itself.
const (
	MaxMetadata     = 16 << 10 // bytes
	maxRedirectURIs = 20
)

// Type is a way of asking for tokens.
type Type string

// The grant types.
const (
	AuthorizationCode Type = "authorization_code"
	RefreshToken      Type = "refresh_token"
	DeviceCode        Type = "urn:ietf:params:oauth:grant-type:device_code"
)

// Types lists the grant types that the server has.
var Types = []Type{AuthorizationCode, RefreshToken, DeviceCode}

// AuthMethod is how a client proves itself at the token endpoint.
type AuthMethod string

// The methods.
const (
	AuthNone        AuthMethod = "none"
	AuthSecretBasic AuthMethod = "client_secret_basic"
	AuthSecretPost  AuthMethod = "client_secret_post"
	AuthPrivateKey  AuthMethod = "private_key_jwt"
)

// AuthMethods lists the methods that the server has.
var AuthMethods = []AuthMethod{AuthNone, AuthSecretBasic, AuthSecretPost, AuthPrivateKey}

// Metadata is what a client says of itself (RFC 7591). Nobody has checked that it is true.
type Metadata struct {
	Name          string         `json:"client_name,omitempty"`
	RedirectURIs  []string       `json:"redirect_uris"`
	GrantTypes    []Type         `json:"grant_types,omitempty"`
	ResponseTypes []string       `json:"response_types,omitempty"`
	AuthMethod    AuthMethod     `json:"token_endpoint_auth_method,omitempty"`
	AuthMethods   []AuthMethod   `json:"token_endpoint_auth_methods_supported,omitempty"`
	Keys          jsontext.Value `json:"jwks,omitempty"`
	KeysURI       string         `json:"jwks_uri,omitempty"`
}

// Accepts reports whether the client declared the method.
func (m *Metadata) Accepts(method AuthMethod) bool {
	return m.AuthMethod == method || slices.Contains(m.AuthMethods, method)
}

// UsesSecret reports whether the client proves itself with a shared secret.
func (m *Metadata) UsesSecret() bool {
	return m.AuthMethod == AuthSecretBasic || m.AuthMethod == AuthSecretPost
}

// Settle checks the metadata, fills in its defaults and drops what the server does not have.
func (m *Metadata) Settle() error {
	if err := cmp.Or(m.settleGrantTypes(), m.settleAuth()); err != nil {
		return err
	}
	if len(m.RedirectURIs) > maxRedirectURIs {
		return Refuse(InvalidRedirectURI, "redirect_uris has %d entries; the limit is %d.", len(m.RedirectURIs), maxRedirectURIs)
	}
	for _, uri := range m.RedirectURIs {
		if err := checkRedirect(uri); err != nil {
			return err
		}
	}
	var err error
	if m.Name, err = change.ParseName("client_name", m.nameOrDefault()); err != nil {
		return Refuse(InvalidMetadata, "%v", err)
	}
	return nil
}

func (m *Metadata) settleGrantTypes() error {
	asked := m.GrantTypes
	if len(asked) == 0 {
		asked = []Type{AuthorizationCode}
	}
	m.GrantTypes = slices.DeleteFunc(slices.Clone(Types), func(t Type) bool { return t != RefreshToken && !slices.Contains(asked, t) })
	m.ResponseTypes = nil
	switch {
	case len(m.GrantTypes) == 1:
		return Refuse(InvalidMetadata, "grant_types must include %s or %s.", AuthorizationCode, DeviceCode)
	case m.GrantTypes[0] != AuthorizationCode:
		m.RedirectURIs = nil
	case len(m.RedirectURIs) == 0:
		return Refuse(InvalidRedirectURI, "redirect_uris is required.")
	default:
		m.ResponseTypes = []string{"code"}
	}
	return nil
}

func (m *Metadata) settleAuth() error {
	if m.Keys.Kind() != '{' {
		m.Keys = nil
	}
	if _, err := change.ParseJSON("jwks", m.Keys); m.Keys != nil && err != nil {
		return Refuse(InvalidMetadata, "%v", err)
	}
	if m.KeysURI != "" && !IsDocumentURL(m.KeysURI) {
		return Refuse(InvalidMetadata, "jwks_uri must be an https URL with a path.")
	}
	declared := slices.Concat([]AuthMethod{m.AuthMethod}, m.AuthMethods)
	if m.AuthMethod == "" && len(m.AuthMethods) == 0 {
		declared = []AuthMethod{AuthNone}
	}
	var usable []AuthMethod
	for _, method := range declared {
		hasKeys := m.Keys != nil || m.KeysURI != ""
		if slices.Contains(AuthMethods, method) && !slices.Contains(usable, method) && (method != AuthPrivateKey || hasKeys) {
			usable = append(usable, method)
		}
	}
	if len(usable) == 0 {
		return Refuse(InvalidMetadata,
			"token_endpoint_auth_method must be none, client_secret_basic, client_secret_post, or private_key_jwt with jwks or jwks_uri.")
	}
	if m.AuthMethod, m.AuthMethods = usable[0], nil; len(usable) > 1 {
		m.AuthMethods = usable
	}
	return nil
}

func (m *Metadata) nameOrDefault() string {
	if strings.TrimSpace(m.Name) != "" {
		return m.Name
	}
	for _, uri := range m.RedirectURIs {
		if u, err := url.Parse(uri); err == nil && u.Scheme == "https" {
			return u.Hostname()
		}
	}
	return "MCP client"
}

// Client is a registered client, or the last copy of the document that a client's id leads to.
type Client struct {
	ID string
	Metadata
	SecretHash []byte
	// Fresh reports that it was stored within the last ten minutes.
	Fresh bool
}

// QueueClient reads a client.
func QueueClient(b *pgx.Batch, clientID string, into **Client) {
	*into = nil
	change.QueueEach(b, func(row pgx.Rows) error {
		c := &Client{ID: clientID}
		var metadata []byte
		if err := row.Scan(&metadata, &c.SecretHash, &c.Fresh); err != nil {
			return err
		}
		*into = c
		return change.Decode(metadata, &c.Metadata)
	}, `SELECT metadata, secret_hash, stored_at > now() - interval '10 minutes' FROM oauth_clients WHERE id = $1`, clientID)
}

// QueueStoreClient stores a client, or replaces the copy of its document.
func QueueStoreClient(b *pgx.Batch, c *Client) {
	b.Queue(`INSERT INTO oauth_clients (id, metadata, secret_hash) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET metadata = excluded.metadata, stored_at = now()`, c.ID, []byte(change.Encode(c.Metadata)), c.SecretHash)
}
