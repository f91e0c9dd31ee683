package mint

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/org"
)

// ActionCredentialsRevoked is the event of what a new password, or signing out everywhere, ended in one org.
const ActionCredentialsRevoked change.Action = "member_credentials_revoked"

// RevokeAll follows a new password, and ends what a thief of the old one could have made: in each of the account's orgs,
// its personal tokens, its open invitations and, unless they are to be kept, its agents' connections.
func (m *Minter) RevokeAll(ctx context.Context, account id.Account, keepConnections bool) error {
	return m.revokeEverywhere(ctx, account, "new password", keepConnections)
}

// SignOutAll ends all that RevokeAll can, for a person who asks without changing a password. They may have none.
func (m *Minter) SignOutAll(ctx context.Context, account id.Account) error {
	return m.revokeEverywhere(ctx, account, "signed out everywhere", false)
}

func (m *Minter) revokeEverywhere(ctx context.Context, account id.Account, cause string, keepConnections bool) error {
	ctx = context.WithoutCancel(ctx)
	var orgs []id.Org
	err := m.reader.Send(ctx, nil, func(b *pgx.Batch) { org.QueueOrgsOf(b, account, &orgs) })
	for _, orgID := range orgs {
		if failure := m.revokeAllIn(ctx, orgID, account, cause, keepConnections); !fault.Has(failure, fault.CodeUnauthorized) { // leaving ends them too
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		return fmt.Errorf("revoke credentials: %w", err)
	}
	return nil
}

func (m *Minter) revokeAllIn(ctx context.Context, orgID id.Org, account id.Account, cause string, keepConnections bool) error {
	return m.gate.Transact(ctx, access.ForSession(orgID, account), func(ctx context.Context, tx *gate.Tx) error {
		var credentials org.Credentials
		err := tx.Open(ctx, change.Locks{Org: true}, func(b *pgx.Batch) { org.QueueCredentials(b, orgID, account, &credentials) })
		if keepConnections {
			credentials.Connections = nil
		}
		if err != nil || credentials.Count() == 0 {
			return err
		}
		credentials.QueueRevoke(tx.Writes)
		event := audit.By(&tx.View.Caller, ActionCredentialsRevoked)
		event.Target, event.Detail = cause, change.Encode(credentials)
		tx.Record(event)
		return tx.Commit(ctx)
	})
}
