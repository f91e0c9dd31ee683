package agent

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Token is a stored bearer token. With no connection it is a personal token, and must expire.
type Token struct {
	ID         id.Token
	Account    id.Account
	Connection id.Connection
	Name       string
	CreatedAt  time.Time
	ExpiresAt  *time.Time
}

// QueueToken stores a token under its hash.
func QueueToken(b *pgx.Batch, org id.Org, hash []byte, t Token) {
	b.Queue(`INSERT INTO tokens (hash, id, org_id, account_id, connection_id, name, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		hash, t.ID, org, t.Account, t.Connection, t.Name, t.ExpiresAt)
}

// QueuePersonalTokens reads a person's personal tokens that have not expired, newest first.
func QueuePersonalTokens(b *pgx.Batch, org id.Org, person id.Account, into *[]Token) {
	change.QueueAll(b, into, func(t *Token) []any { return []any{&t.ID, &t.Account, &t.Name, &t.CreatedAt, &t.ExpiresAt} },
		`SELECT id, account_id, name, created_at, expires_at FROM tokens
		WHERE org_id = $1 AND account_id = $2 AND connection_id IS NULL AND expires_at > now() ORDER BY id DESC`, org, person)
}

// QueueDeleteToken ends one token.
func QueueDeleteToken(b *pgx.Batch, org id.Org, token id.Token) {
	b.Queue(`DELETE FROM tokens WHERE org_id = $1 AND id = $2`, org, token)
}

// QueueForgetTokens deletes the personal and access tokens that have expired.
func QueueForgetTokens(b *pgx.Batch) {
	b.Queue(`DELETE FROM tokens WHERE hash IN (SELECT hash FROM tokens WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`)
}
