package account

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/id"
)

// Identity is someone whom the provider has just vouched for, with a verified email.
// It belongs to an account by issuer and subject, never by email alone.
type Identity struct {
	Issuer  string
	Subject string
	Email   string
	Name    string
}

// queueBind takes the place of any other identity that the account has from this issuer.
func (i *Identity) queueBind(b *pgx.Batch, account id.Account) {
	b.Queue(`INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT (account_id, issuer) DO UPDATE SET subject = $2`, i.Issuer, i.Subject, account)
}

// Newcomer prepares an account with no password for the identity.
func (i *Identity) Newcomer(name string) (*Newcomer, error) {
	name, err := parseName(name, i.Email)
	return &Newcomer{Account: Account{ID: id.New[id.Account](), Email: i.Email, Name: name, EmailConfirmed: true}, identity: i, displaces: true}, err
}

// ByIdentity returns the identity's account, or the zero Account.
func (s *Store) ByIdentity(ctx context.Context, identity Identity) (Account, error) {
	return s.one(ctx, `SELECT `+accountColumns+` FROM identities i JOIN accounts a ON a.id = i.account_id
		WHERE i.issuer = $1 AND i.subject = $2`, identity.Issuer, identity.Subject)
}

// Connect gives the identity to the account that has its email. The attempt must hold that account's password.
func (s *Store) Connect(ctx context.Context, identity Identity, attempt Attempt) (Account, error) {
	attempt.Email = identity.Email
	account, err := s.SignIn(ctx, attempt)
	if err != nil {
		return Account{}, err
	}
	return account, s.send(ctx, func(b *pgx.Batch) {
		identity.queueBind(b, account.ID)
		b.Queue(confirmEmail, account.ID, identity.Email)
	})
}

// Admit stores the account of someone from one of the provider's domains. It is in no org.
func (s *Store) Admit(ctx context.Context, newcomer *Newcomer) error {
	if newcomer.identity == nil || !s.Provider.Admits(newcomer.Email) {
		return NotInvited(newcomer.Email)
	}
	if err := s.CheckSetupToken(ctx, ""); !fault.Has(err, CodeAlreadySetUp) {
		return err // the first account is the operator's
	}
	return s.send(ctx, newcomer.Queue)
}

// NotInvited is the error of an identity that has no account and no right to one.
func NotInvited(email string) error {
	return fault.Forbidden(fault.CodePermission, "%s has no account here. Ask an owner or admin of your org for an invitation link.", email)
}
