package grant

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/change"
	"countersign/internal/id"
)

// How long things last.
const (
	CodeLifetime   = 5 * time.Minute
	AccessLifetime = time.Hour
	// RefreshGrace is how long a refresh token still works after a newer one has replaced it.
	RefreshGrace = 15 * time.Minute
)

// Grant ties a connection to the client that may get tokens for it.
type Grant struct {
	Connection  id.Connection
	Org         id.Org
	Account     id.Account
	Client      string
	Challenge   string // PKCE's; a device's grant has none
	RedirectURI string
	Exchanged   bool
	// RetiredAt is set if the grant was found by a refresh token that a newer one has replaced.
	RetiredAt *time.Time
}

const grantColumns = `SELECT g.connection_id, g.org_id, g.account_id, g.client_id, g.challenge, g.redirect_uri, g.exchanged, `

func grantPlaces(g *Grant) []any {
	return []any{&g.Connection, &g.Org, &g.Account, &g.Client, &g.Challenge, &g.RedirectURI, &g.Exchanged, &g.RetiredAt}
}

// Lookup queues the read of the grant that a secret with this hash belongs to.
type Lookup func(b *pgx.Batch, hash []byte, into **Grant)

// QueueByCode is the Lookup for an authorization code or a device code.
func QueueByCode(b *pgx.Batch, hash []byte, into **Grant) {
	change.QueueOne(b, into, grantPlaces, grantColumns+`NULL::timestamptz FROM oauth_grants g WHERE code_hash = $1`, hash)
}

// QueueByRefreshToken is the Lookup for a refresh token.
func QueueByRefreshToken(b *pgx.Batch, hash []byte, into **Grant) {
	change.QueueOne(b, into, grantPlaces,
		grantColumns+`r.retired_at FROM oauth_grants g JOIN oauth_refresh_tokens r USING (connection_id) WHERE r.hash = $1`, hash)
}

// QueueByToken is the Lookup for a token of either sort.
func QueueByToken(b *pgx.Batch, hash []byte, into **Grant) {
	change.QueueOne(b, into, grantPlaces, grantColumns+`NULL::timestamptz FROM oauth_grants g WHERE connection_id = (
		SELECT connection_id FROM oauth_refresh_tokens WHERE hash = $1 UNION ALL SELECT connection_id FROM tokens WHERE hash = $1)`, hash)
}

// QueueCreate stores the grant of a new connection, which expires with its code unless that is exchanged.
func QueueCreate(b *pgx.Batch, g *Grant, codeHash []byte) {
	b.Queue(`UPDATE oauth_clients SET ever_allowed = true WHERE id = $1 AND NOT ever_allowed`, g.Client)
	b.Queue(`INSERT INTO oauth_grants (connection_id, org_id, account_id, client_id, code_hash, challenge, redirect_uri)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, g.Connection, g.Org, g.Account, g.Client, codeHash, g.Challenge, g.RedirectURI)
	b.Queue(`UPDATE connections SET expires_at = now() + $2::interval WHERE id = $1`, g.Connection, CodeLifetime)
}

// IsTaken reports whether QueueCreate failed because the code has a grant already.
func IsTaken(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.ConstraintName == "one_grant_for_a_code"
}

// QueueExchanged uses the code up, and makes the connection last.
func QueueExchanged(b *pgx.Batch, g *Grant) {
	b.Queue(`UPDATE oauth_grants SET exchanged = true WHERE connection_id = $1`, g.Connection)
	b.Queue(`UPDATE connections SET expires_at = NULL WHERE id = $1`, g.Connection)
}

// QueueRefreshToken stores a refresh token. One asked for with a current token retires all the others;
// one asked for within the grace period joins the current ones, since another process may be holding those.
func QueueRefreshToken(b *pgx.Batch, g *Grant, hash []byte) {
	if g.RetiredAt == nil {
		b.Queue(`UPDATE oauth_refresh_tokens SET retired_at = now() WHERE connection_id = $1 AND retired_at IS NULL`, g.Connection)
	}
	b.Queue(`INSERT INTO oauth_refresh_tokens (hash, org_id, connection_id) VALUES ($1, $2, $3)`, hash, g.Org, g.Connection)
}

// QueueSweep deletes what has expired. A connection whose code was never exchanged has had no token, so nothing rests on it.
// Retired refresh tokens stay for a month, so that their reuse is noticed.
func QueueSweep(b *pgx.Batch) {
	b.Queue(`WITH abandoned AS (DELETE FROM connections WHERE expires_at < now() - interval '1 minute'
			AND id IN (SELECT connection_id FROM oauth_grants WHERE NOT exchanged) RETURNING id)
		DELETE FROM budgets WHERE id IN (SELECT id FROM abandoned)`)
	b.Queue(`DELETE FROM oauth_refresh_tokens WHERE hash IN
		(SELECT hash FROM oauth_refresh_tokens WHERE retired_at < now() - interval '30 days' FOR UPDATE SKIP LOCKED)`)
	b.Queue(`DELETE FROM oauth_devices WHERE expires_at < now() - interval '10 minutes'`)
	b.Queue(`DELETE FROM oauth_clients WHERE NOT ever_allowed AND stored_at <= greatest(now() - interval '30 days',
		(SELECT stored_at FROM oauth_clients WHERE NOT ever_allowed ORDER BY stored_at DESC OFFSET 10000 LIMIT 1))`)
}
