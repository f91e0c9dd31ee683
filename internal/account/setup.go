package account

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
)

// The errors of a setup token.
const (
	CodeAlreadySetUp    fault.Code = "already-set-up"
	CodeWrongSetupToken fault.Code = "wrong-setup-token"
)

const setupState = `SELECT EXISTS (SELECT FROM accounts), EXISTS (SELECT FROM setup_tokens WHERE hash = $1)`

// IssueSetupToken returns a token that lets its holder create the first account, or "" if there is one.
// Each server that starts may issue its own; all of them end with the first account.
func (s *Store) IssueSetupToken(ctx context.Context) (string, error) {
	token := rand.Text()
	tag, err := s.pool.Exec(ctx, `INSERT INTO setup_tokens SELECT $1 WHERE NOT EXISTS (SELECT FROM accounts)`, digest(token))
	if err != nil {
		return "", fmt.Errorf("issue setup token: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return "", nil
	}
	return token, nil
}

// CheckSetupToken says whether SetUp would accept the token now.
func (s *Store) CheckSetupToken(ctx context.Context, token string) error {
	return judgeSetup(s.pool.QueryRow(ctx, setupState, digest(strings.TrimSpace(token))))
}

// SetUp creates the first account. Of several simultaneous calls, one succeeds.
func (s *Store) SetUp(ctx context.Context, token string, details Details) (Account, error) {
	if err := s.CheckSetupToken(ctx, token); err != nil {
		return Account{}, err
	}
	newcomer, err := s.prepare(ctx, details, true)
	if err != nil {
		return Account{}, err
	}
	return newcomer.Account, pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK accounts IN SHARE ROW EXCLUSIVE MODE`); err != nil {
			return fmt.Errorf("lock accounts: %w", err)
		}
		if err := judgeSetup(tx.QueryRow(ctx, setupState, digest(strings.TrimSpace(token)))); err != nil {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM setup_tokens`)
		newcomer.Queue(&batch)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

func judgeSetup(state pgx.Row) error {
	var setUp, issued bool
	switch err := state.Scan(&setUp, &issued); {
	case err != nil:
		return fmt.Errorf("check setup token: %w", err)
	case setUp:
		return fault.Conflict(CodeAlreadySetUp, "This server is already set up. Sign in instead.")
	case !issued:
		return fault.Forbidden(CodeWrongSetupToken,
			"This server has no account yet. To create the first one, open the whole setup link that it printed when it started.")
	}
	return nil
}
