package account

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// CodeUnconfirmedEmail is the error of asking for an account without proof of its email, on a server that can get proof.
const CodeUnconfirmedEmail fault.Code = "unconfirmed-email"

// Newcomer is an account that is checked and not yet stored.
type Newcomer struct {
	Account
	passwordHash string
	identity     *Identity
	// displaces means that its person has proved the email theirs, and takes it from an account that never did.
	displaces bool
}

// TakesEmailsOnTrust reports whether the server has no way to learn whose an email is.
func (s *Store) TakesEmailsOnTrust() bool { return s.Mail == nil && s.Provider == nil }

// Invited prepares the account of someone who holds an invitation.
// proof is the token that MailJoinLink sent, and names the email. It may be empty only where emails are taken on trust.
func (s *Store) Invited(ctx context.Context, details Details, proof string) (_ *Newcomer, err error) {
	if proof == "" {
		if !s.TakesEmailsOnTrust() {
			return nil, fault.Forbidden(CodeUnconfirmedEmail, "This server confirms the email of every new account. Open the invitation link again.")
		}
		return s.prepare(ctx, details, false)
	}
	if details.Email, err = s.ProvenEmail(ctx, proof); err != nil {
		return nil, err
	}
	newcomer, err := s.prepare(ctx, details, true)
	if err != nil {
		return nil, err
	}
	newcomer.displaces = true
	return newcomer, nil
}

// prepare checks the details and hashes the password.
func (s *Store) prepare(ctx context.Context, details Details, confirmed bool) (*Newcomer, error) {
	email, emailErr := ParseEmail(details.Email)
	name, nameErr := parseName(details.Name, email)
	if err := errors.Join(nameErr, emailErr, checkPassword(details.Password)); err != nil {
		return nil, err
	}
	hash, err := s.hasher.hash(ctx, details.Password)
	return &Newcomer{
		Account:      Account{ID: id.New[id.Account](), Email: email, Name: name, EmailConfirmed: confirmed, HasPassword: true},
		passwordHash: hash,
	}, err
}

// parseName gives someone who typed no name their email's first part.
func parseName(typed, email string) (string, error) {
	if strings.TrimSpace(typed) == "" {
		name, _, _ := strings.Cut(email, "@")
		return name, nil
	}
	return change.ParseName("name", typed)
}

// Queue stores the account. The batch fails with CodeEmailTaken if another has its email.
func (n *Newcomer) Queue(b *pgx.Batch) {
	if n.displaces {
		b.Queue(`UPDATE accounts SET email = id || '@unconfirmed.invalid' WHERE email = $1 AND NOT email_confirmed`, n.Email)
	}
	b.Queue(`INSERT INTO accounts (id, email, name, password_hash, email_confirmed) VALUES ($1, $2, $3, $4, $5)`,
		n.ID, n.Email, n.Name, n.passwordHash, n.EmailConfirmed).Fn = func(results pgx.BatchResults) error {
		const uniqueViolation = "23505"
		_, err := results.Exec()
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == uniqueViolation {
			return fault.Conflict(CodeEmailTaken, "%s already has an account. Sign in instead.", n.Email).On("email")
		}
		if err != nil {
			return fmt.Errorf("create account: %w", err)
		}
		return nil
	}
	if n.identity != nil {
		n.identity.queueBind(b, n.ID)
	}
}
