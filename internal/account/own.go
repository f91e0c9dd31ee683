package account

import (
	"context"
	"fmt"
	"net/http"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// CodeSessionEnded is the error of acting for an account whose sessions have ended since it was read.
const CodeSessionEnded fault.Code = "session-ended"

// Rename changes the name that others see.
func (s *Store) Rename(ctx context.Context, account Account, name string) error {
	name, err := change.ParseName("name", name)
	if err != nil {
		return err
	}
	if _, err := s.pool.Exec(ctx, `UPDATE accounts SET name = $2 WHERE id = $1`, account.ID, name); err != nil {
		return fmt.Errorf("rename account: %w", err)
	}
	return nil
}

// EndSessions ends every session and reset link of the account, and returns it as a new session should hold it.
func (s *Store) EndSessions(ctx context.Context, account Account) (Account, error) {
	return s.renew(ctx, account, nil)
}

// ChangePassword takes the present password as an attempt to sign in, sets the next, and ends sessions as EndSessions does.
func (s *Store) ChangePassword(ctx context.Context, account Account, present Attempt, next string) (Account, error) {
	if err := checkPassword(next); err != nil {
		return Account{}, err
	}
	present.Email = account.Email
	switch _, err := s.SignIn(ctx, present); {
	case fault.Has(err, CodeWrongPassword), fault.Has(err, fault.CodeInvalid):
		return Account{}, fault.Forbidden(CodeWrongPassword, "That is not your current password.").On("current_password")
	case err != nil:
		return Account{}, err
	}
	return s.setPassword(ctx, account, next)
}

// SetPassword is the operator's reset. It ends sessions as EndSessions does.
func (s *Store) SetPassword(ctx context.Context, email, password string) (Account, error) {
	email, err := ParseEmail(email)
	if err != nil {
		return Account{}, err
	}
	account, err := s.Holder(ctx, email)
	if err != nil {
		return Account{}, err
	}
	if account.ID.IsZero() {
		return Account{}, fault.New(http.StatusNotFound, fault.CodeNotFound, "No account has the email %s.", email)
	}
	return s.setPassword(ctx, account, password)
}

func (s *Store) setPassword(ctx context.Context, account Account, password string) (Account, error) {
	if err := checkPassword(password); err != nil {
		return Account{}, err
	}
	hash, err := s.hasher.hash(ctx, password)
	if err != nil {
		return Account{}, err
	}
	return s.renew(ctx, account, &hash)
}

// renew starts the account's next generation. Of several calls for one generation, one succeeds.
func (s *Store) renew(ctx context.Context, account Account, passwordHash *string) (Account, error) {
	renewed, err := s.one(ctx, `WITH a AS (
			UPDATE accounts SET generation = generation + 1, password_hash = coalesce($3, password_hash)
			WHERE id = $1 AND generation = $2 RETURNING *
		), forgotten AS (DELETE FROM known_browsers WHERE account_id = (SELECT id FROM a))
		SELECT `+accountColumns+` FROM a`, account.ID, account.Generation, passwordHash)
	if err == nil && renewed.ID.IsZero() {
		err = fault.Conflict(CodeSessionEnded, "The account's password or sessions have just changed, so nothing more was done. Sign in again.")
	}
	return renewed, err
}
