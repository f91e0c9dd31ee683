package mint

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
)

// The actions on the trail.
const (
	ActionTokenMinted  change.Action = "personal_token_minted"
	ActionTokenRevoked change.Action = "personal_token_revoked"
)

// MaxTokenDays is the longest life of a personal token.
const MaxTokenDays = 365

// PersonalToken issues a token with which a signed-in person acts as themselves in one org.
// It takes an account rather than a credential, so that no token can make another.
func (m *Minter) PersonalToken(ctx context.Context, org id.Org, person account.Account, name string, days int) (string, error) {
	name, err := change.ParseName("name", name)
	if err != nil {
		return "", err
	}
	if days < 1 || days > MaxTokenDays {
		return "", fault.Invalid("days", "days must be from 1 to %d.", MaxTokenDays)
	}
	token, hash := access.NewToken(access.PersonalToken, org)
	return token, m.gate.Transact(ctx, access.ForSession(org, person.ID).InGeneration(person.Generation), func(ctx context.Context, tx *gate.Tx) error {
		if err := tx.Open(ctx, change.Locks{}, func(*pgx.Batch) {}); err != nil {
			return err
		}
		agent.QueueToken(tx.Writes, org, hash, agent.Token{
			ID: id.New[id.Token](), Account: person.ID, Name: name, ExpiresAt: new(tx.View.Now.AddDate(0, 0, days)),
		})
		return commitToken(ctx, tx, ActionTokenMinted, name)
	})
}

// RevokePersonalToken ends one of a person's own tokens.
func (m *Minter) RevokePersonalToken(ctx context.Context, org id.Org, person id.Account, token id.Token) error {
	return m.gate.Transact(ctx, access.ForSession(org, person), func(ctx context.Context, tx *gate.Tx) error {
		var tokens []agent.Token
		if err := tx.Open(ctx, change.Locks{Org: true}, func(b *pgx.Batch) { agent.QueuePersonalTokens(b, org, person, &tokens) }); err != nil {
			return err
		}
		i := slices.IndexFunc(tokens, func(t agent.Token) bool { return t.ID == token })
		if i < 0 {
			return fault.NotFound("personal token")
		}
		agent.QueueDeleteToken(tx.Writes, org, token)
		return commitToken(ctx, tx, ActionTokenRevoked, tokens[i].Name)
	})
}

func commitToken(ctx context.Context, tx *gate.Tx, action change.Action, name string) error {
	event := audit.By(&tx.View.Caller, action)
	event.Target = name
	tx.Record(event)
	return tx.Commit(ctx)
}
