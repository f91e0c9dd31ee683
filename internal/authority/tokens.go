package authority

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/grant"
	"countersign/internal/id"
	"countersign/internal/policy"
)

const refreshPrefix = "csr_"

var errNoGrant = grant.Refuse(grant.InvalidGrant, "The code or token is unknown, expired, revoked or another client's. Connect again.")

// Tokens is the token endpoint's answer.
type Tokens struct {
	Access    string       `json:"access_token"`
	Type      string       `json:"token_type"`
	ExpiresIn int          `json:"expires_in"`
	Refresh   string       `json:"refresh_token"`
	Scope     policy.Scope `json:"scope"`
}

// Exchange gives tokens for an authorization code. It does not look at Agent writes, which caps each change instead.
func (a *Authority) Exchange(ctx context.Context, client *grant.Client, code, verifier, redirectURI string) (Tokens, error) {
	if code == "" || verifier == "" {
		return Tokens{}, grant.Refuse(grant.InvalidRequest, "code and code_verifier are required.")
	}
	s, err := a.find(ctx, client, grant.QueueByCode, code)
	switch {
	case err != nil:
		return Tokens{}, err
	case oauth2.S256ChallengeFromVerifier(verifier) != s.grant.Challenge:
		return Tokens{}, grant.Refuse(grant.InvalidGrant, "code_verifier does not match the code's challenge.")
	case redirectURI != "" && redirectURI != s.grant.RedirectURI:
		return Tokens{}, grant.Refuse(grant.InvalidGrant, "redirect_uri is not the one that the code was sent to.")
	}
	return s.redeem(ctx, "Its code was used twice.", isExchanged)
}

func isExchanged(g *grant.Grant, _ time.Time) bool { return g.Exchanged }

// Refresh gives new tokens for a refresh token.
func (a *Authority) Refresh(ctx context.Context, client *grant.Client, token string) (Tokens, error) {
	if token == "" {
		return Tokens{}, grant.Refuse(grant.InvalidRequest, "refresh_token is required.")
	}
	s, err := a.find(ctx, client, grant.QueueByRefreshToken, token)
	if err == nil {
		err = a.count(ctx, refreshes, s.grant.Connection.String())
	}
	if err != nil {
		return Tokens{}, err
	}
	return s.redeem(ctx, "An old refresh token was used again.", func(g *grant.Grant, now time.Time) bool {
		return g.RetiredAt != nil && now.Sub(*g.RetiredAt) > grant.RefreshGrace
	})
}

// Revoke ends the connection that one of the client's tokens belongs to (RFC 7009). A token that does not work is no error.
func (a *Authority) Revoke(ctx context.Context, client *grant.Client, token string) error {
	if token == "" {
		return grant.Refuse(grant.InvalidRequest, "token is required.")
	}
	s, err := a.find(ctx, client, grant.QueueByToken, token)
	if err == nil {
		err = s.revoke(ctx, "Its client revoked it.")
	}
	if fault.Has(err, grant.InvalidGrant) {
		return nil
	}
	return err
}

// shown is a code or token that a client has shown, with its grant as last read.
type shown struct {
	gate   *gate.Gate
	lookup grant.Lookup
	hash   []byte
	grant  *grant.Grant
}

func (a *Authority) find(ctx context.Context, client *grant.Client, lookup grant.Lookup, secret string) (*shown, error) {
	s := &shown{gate: a.config.Gate, lookup: lookup, hash: access.HashToken(secret)}
	if err := a.send(ctx, func(b *pgx.Batch) { lookup(b, s.hash, &s.grant) }); err != nil {
		return nil, err
	}
	if s.grant == nil || s.grant.Client != client.ID {
		return nil, errNoGrant
	}
	return s, nil
}

// transact reads the grant again under the org's lock and its own, and commits what act queues.
// It fails unless the connection is active and its person is still a member.
func (s *shown) transact(ctx context.Context, exclusive bool, act func(tx *gate.Tx, g *grant.Grant, c *agent.Connection)) error {
	locks := change.Locks{Org: exclusive, Names: []string{"\x00grant" + s.grant.Connection.String()}}
	err := s.gate.Transact(ctx, access.ForSession(s.grant.Org, s.grant.Account), func(ctx context.Context, tx *gate.Tx) error {
		var current *grant.Grant
		var connection *agent.Connection
		err := tx.Open(ctx, locks, func(b *pgx.Batch) {
			s.lookup(b, s.hash, &current)
			agent.QueueConnection(b, s.grant.Org, s.grant.Connection, &connection)
		})
		if err != nil || current == nil || connection == nil || !connection.Active(tx.View.Now) {
			return cmp.Or(err, errNoGrant)
		}
		act(tx, current, connection)
		return tx.Commit(ctx)
	})
	if fault.Has(err, fault.CodeUnauthorized) {
		return errNoGrant
	}
	return err
}

// redeem issues tokens. If the secret is spent, two parties may hold it, so the connection is revoked for that reason.
func (s *shown) redeem(ctx context.Context, reason string, spent func(g *grant.Grant, now time.Time) bool) (Tokens, error) {
	var tokens Tokens
	var reused bool
	err := s.transact(ctx, false, func(tx *gate.Tx, g *grant.Grant, c *agent.Connection) {
		if reused = spent(g, tx.View.Now); !reused {
			tokens = queueTokens(tx, g, c.Scope)
		}
	})
	if err == nil && reused {
		err = cmp.Or(s.revoke(ctx, reason), grant.Refuse(grant.InvalidGrant, "The connection is now revoked. %s Connect again.", reason))
	}
	return tokens, err
}

func queueTokens(tx *gate.Tx, g *grant.Grant, scope policy.Scope) Tokens {
	if !g.Exchanged {
		grant.QueueExchanged(tx.Writes, g)
	}
	token, hash := access.NewToken(access.OAuthToken, g.Org)
	agent.QueueToken(tx.Writes, g.Org, hash, agent.Token{
		ID: id.New[id.Token](), Account: g.Account, Connection: g.Connection, ExpiresAt: new(tx.View.Now.Add(grant.AccessLifetime)),
	})
	refresh := refreshPrefix + rand.Text() + rand.Text()
	grant.QueueRefreshToken(tx.Writes, g, access.HashToken(refresh))
	return Tokens{Access: token, Type: "Bearer", ExpiresIn: int(grant.AccessLifetime.Seconds()), Refresh: refresh, Scope: scope}
}

type revokedDetail struct {
	Connection id.Connection `json:"connection_id"`
	Reason     string        `json:"reason"`
}

func (s *shown) revoke(ctx context.Context, reason string) error {
	// A first look under the shared lock keeps a dead token from holding up the whole org.
	if err := s.transact(ctx, false, func(*gate.Tx, *grant.Grant, *agent.Connection) {}); err != nil {
		return err
	}
	return s.transact(ctx, true, func(tx *gate.Tx, _ *grant.Grant, c *agent.Connection) {
		agent.QueueRevoke(tx.Writes, c.ID)
		event := audit.By(&tx.View.Caller, agent.ActionRevoked)
		event.Agent, event.Connection, event.Target = c.Agent.ID, c.ID, c.Agent.Name
		event.Detail = change.Encode(revokedDetail{c.ID, reason})
		tx.Record(event)
	})
}
