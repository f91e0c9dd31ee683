// Package account holds the people who can sign in. Signing in is outside the gate, so it sends its own SQL.
package account

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/text/unicode/norm"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// CodeEmailTaken is the error of creating an account for an email that has one.
const CodeEmailTaken fault.Code = "email-taken"

const maxEmail = 254

// Account is one person.
type Account struct {
	ID    id.Account
	Email string
	Name  string
	// EmailConfirmed is false if nobody has vouched for the email: not the operator, a mailed link or the provider.
	EmailConfirmed bool
	// HasPassword is false for someone who signs in only through the provider.
	HasPassword bool
	// Generation changes when the account's sessions are to end. A session holds only under the one that it began with.
	Generation int
}

const accountColumns = `a.id, a.email, a.name, a.email_confirmed, a.password_hash <> '', a.generation`

func (a *Account) places() []any {
	return []any{&a.ID, &a.Email, &a.Name, &a.EmailConfirmed, &a.HasPassword, &a.Generation}
}

// Details is what a person types to get an account. The name defaults to the email's first part.
type Details struct {
	Email    string
	Name     string
	Password string
}

// Membership is an account's place in one org.
type Membership struct {
	Org  id.Org
	Name string // the org's
	Role change.Role
}

// Store keeps accounts.
type Store struct {
	// Provider and Mail are nil unless the operator has set them up. Both are set before the first request.
	Provider *Provider
	Mail     *Mail

	pool   *pgxpool.Pool
	hasher hasher
}

// NewStore returns a Store. A process needs only one, which bounds the memory that password hashing takes.
func NewStore(pool *pgxpool.Pool) *Store { return &Store{pool: pool, hasher: newHasher()} }

// ParseEmail returns an email in its stored form: trimmed and in lower case.
func ParseEmail(email string) (string, error) {
	email = norm.NFC.String(strings.ToLower(strings.TrimSpace(email)))
	if email == "" {
		return "", fault.Invalid("email", "email is required.")
	}
	if len(email) > maxEmail {
		return "", fault.Invalid("email", "email is longer than %d characters.", maxEmail)
	}
	address, err := mail.ParseAddress(email)
	if err != nil || address.Address != email || strings.ContainsFunc(email, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", fault.Invalid("email", "email must look like name@example.com.")
	}
	return email, nil
}

// Create makes an account whose email the operator vouches for. Its error joins one fault for each field that is wrong.
func (s *Store) Create(ctx context.Context, details Details) (Account, error) {
	newcomer, err := s.prepare(ctx, details, true)
	if err != nil {
		return Account{}, err
	}
	return newcomer.Account, s.send(ctx, newcomer.Queue)
}

// Ensure creates the account if its email is new, and otherwise checks its password.
// It is for the operator, who holds the database anyway, and so is not throttled.
func (s *Store) Ensure(ctx context.Context, details Details) (Account, error) {
	email, err := ParseEmail(details.Email)
	if err != nil {
		return Account{}, err
	}
	holder, err := s.Holder(ctx, email)
	if err != nil {
		return Account{}, err
	}
	if holder.ID.IsZero() {
		if account, err := s.Create(ctx, details); !fault.Has(err, CodeEmailTaken) {
			return account, err
		}
	}
	account, err := s.verify(ctx, email, details.Password)
	if fault.Has(err, CodeWrongPassword) {
		return Account{}, fault.Forbidden(CodeWrongPassword, "%s already has an account, and that is not its password.", email).On("password")
	}
	return account, err
}

// Get returns an account with its memberships, in order of the orgs' names.
func (s *Store) Get(ctx context.Context, accountID id.Account) (Account, []Membership, error) {
	var account Account
	var memberships []Membership
	var batch pgx.Batch
	batch.Queue(`SELECT `+accountColumns+` FROM accounts a WHERE id = $1`, accountID).
		QueryRow(func(row pgx.Row) error { return row.Scan(account.places()...) })
	batch.Queue(`SELECT o.id, o.name, m.role FROM members m JOIN orgs o ON o.id = m.org_id
		WHERE m.account_id = $1 ORDER BY lower(o.name), o.id`, accountID).
		Query(func(rows pgx.Rows) (err error) {
			memberships, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Membership])
			return err
		})
	switch err := s.pool.SendBatch(ctx, &batch).Close(); {
	case errors.Is(err, pgx.ErrNoRows):
		return Account{}, nil, fault.NotFound("account")
	case err != nil:
		return Account{}, nil, fmt.Errorf("read account: %w", err)
	}
	return account, memberships, nil
}

// Holder returns the account that has an email in its stored form, or the zero Account.
func (s *Store) Holder(ctx context.Context, email string) (Account, error) {
	account, _, err := s.byEmail(ctx, email)
	return account, err
}

// one returns the account that a statement gives as accountColumns, or the zero Account.
func (s *Store) one(ctx context.Context, sql string, args ...any) (account Account, err error) {
	if err := s.pool.QueryRow(ctx, sql, args...).Scan(account.places()...); err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Account{}, fmt.Errorf("account: %w", err)
	}
	return account, nil
}

// send sends statements as one transaction.
func (s *Store) send(ctx context.Context, queue func(b *pgx.Batch)) error {
	return postgres.Send(ctx, s.pool, queue)
}

// byEmail returns an empty hash if there is no such account.
func (s *Store) byEmail(ctx context.Context, email string) (account Account, hash string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT `+accountColumns+`, password_hash FROM accounts a WHERE email = $1`, email).
		Scan(append(account.places(), &hash)...)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Account{}, "", fmt.Errorf("find account: %w", err)
	}
	return account, hash, nil
}
