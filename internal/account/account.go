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
)

// CodeEmailTaken is the error of creating an account for an email that has one.
const CodeEmailTaken fault.Code = "email-taken"

const maxEmail = 254

// Account is one person.
type Account struct {
	ID    id.Account
	Email string
	Name  string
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

// Create makes an account. Its error joins one fault for each field that is wrong.
func (s *Store) Create(ctx context.Context, details Details) (Account, error) {
	account, hash, err := s.prepare(ctx, details)
	if err != nil {
		return Account{}, err
	}
	return account, pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return insert(ctx, tx, account, hash) })
}

// Ensure creates the account if its email is new, and otherwise checks its password.
// It is for the operator, who holds the database anyway, and so is not throttled.
func (s *Store) Ensure(ctx context.Context, details Details) (Account, error) {
	email, err := ParseEmail(details.Email)
	if err != nil {
		return Account{}, err
	}
	_, hash, err := s.byEmail(ctx, email)
	if err != nil {
		return Account{}, err
	}
	if hash == "" {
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
	account := Account{ID: accountID}
	var memberships []Membership
	var batch pgx.Batch
	batch.Queue(`SELECT email, name FROM accounts WHERE id = $1`, accountID).
		QueryRow(func(row pgx.Row) error { return row.Scan(&account.Email, &account.Name) })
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

// prepare checks the details and hashes the password.
func (s *Store) prepare(ctx context.Context, details Details) (Account, string, error) {
	email, emailErr := ParseEmail(details.Email)
	var nameErr error
	name, _, _ := strings.Cut(email, "@")
	if strings.TrimSpace(details.Name) != "" {
		name, nameErr = change.ParseName("name", details.Name)
	}
	if err := errors.Join(nameErr, emailErr, checkPassword(details.Password)); err != nil {
		return Account{}, "", err
	}
	hash, err := s.hasher.hash(ctx, details.Password)
	return Account{ID: id.New[id.Account](), Email: email, Name: name}, hash, err
}

func insert(ctx context.Context, tx pgx.Tx, account Account, hash string) error {
	tag, err := tx.Exec(ctx, `INSERT INTO accounts (id, email, name, password_hash) VALUES ($1, $2, $3, $4)
		ON CONFLICT (email) DO NOTHING`, account.ID, account.Email, account.Name, hash)
	if err != nil {
		return fmt.Errorf("create account: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return fault.Conflict(CodeEmailTaken, "%s already has an account. Sign in instead.", account.Email).On("email")
	}
	return nil
}

// byEmail returns an empty hash if there is no such account.
func (s *Store) byEmail(ctx context.Context, email string) (account Account, hash string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT id, email, name, password_hash FROM accounts WHERE email = $1`, email).
		Scan(&account.ID, &account.Email, &account.Name, &hash)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Account{}, "", fmt.Errorf("find account: %w", err)
	}
	return account, hash, nil
}
