package account

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/ratelimit"
)

// CodeDeadLink is the error of a mailed link that is used, expired or unknown.
const CodeDeadLink fault.Code = "dead-link"

const linkLifetime = time.Hour

// The limits on asking for mail.
var (
	mailsPerEmail  = ratelimit.Limit{What: "mails asked for to that address", Most: 3, Window: attemptWindow}
	mailsPerSource = ratelimit.Limit{What: "mails asked for from your network", Most: 30, Window: attemptWindow}
)

// purpose keeps a link from doing another's work.
type purpose string

const (
	toReset   purpose = "reset"
	toConfirm purpose = "confirm"
	toJoin    purpose = "join"
)

// allowMail keeps the server from being used to fill a mailbox. It counts alike whether or not the email has an account.
func (s *Store) allowMail(ctx context.Context, why purpose, email string, source netip.Addr) error {
	if s.Mail == nil {
		return fault.New(http.StatusConflict, fault.CodeUnavailable, "This server sends no mail. Ask its operator.")
	}
	if err := mailsPerSource.For(ratelimit.Source(source)).Count(ctx, s.pool); err != nil {
		return err
	}
	return mailsPerEmail.For(string(why)+" "+email).Count(ctx, s.pool)
}

// issueLink returns a token for the account, which for toJoin has an email and nothing else.
func (s *Store) issueLink(ctx context.Context, why purpose, account Account) (string, error) {
	token := rand.Text()
	return token, s.send(ctx, func(b *pgx.Batch) {
		b.Queue(`DELETE FROM mailed_links WHERE hash IN (SELECT hash FROM mailed_links WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`)
		b.Queue(`INSERT INTO mailed_links VALUES ($1, $2, $3, $4, $5, now() + $6::interval)`,
			digest(token), why, account.Email, account.ID, account.Generation, linkLifetime)
	})
}

// linked returns the account that a link was issued for, while its email and generation are as they were then.
func (s *Store) linked(ctx context.Context, why purpose, token string) (Account, error) {
	account, err := s.one(ctx, `SELECT `+accountColumns+` FROM mailed_links l
		JOIN accounts a ON (a.id, a.email, a.generation) = (l.account_id, l.email, l.generation)
		WHERE l.hash = $1 AND l.purpose = $2 AND l.expires_at > now()`, digest(strings.TrimSpace(token)), why)
	if err == nil && account.ID.IsZero() {
		err = deadLink()
	}
	return account, err
}

func deadLink() error {
	return fault.New(http.StatusGone, CodeDeadLink, "This link has been used, is more than an hour old, or was cut short. Ask for a new one.")
}

// ProvenEmail returns the email that MailJoinLink sent this token to.
func (s *Store) ProvenEmail(ctx context.Context, proof string) (email string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT email FROM mailed_links WHERE hash = $1 AND purpose = $2 AND expires_at > now()`,
		digest(strings.TrimSpace(proof)), toJoin).Scan(&email)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", deadLink()
	}
	return email, err
}

// CheckResetLink returns the account whose password the token can reset.
func (s *Store) CheckResetLink(ctx context.Context, token string) (Account, error) {
	return s.linked(ctx, toReset, token)
}

// ResetPassword sets a password by a mailed link. That ends the link, with all that EndSessions ends.
func (s *Store) ResetPassword(ctx context.Context, token, password string) (Account, error) {
	account, err := s.CheckResetLink(ctx, token)
	if err != nil {
		return Account{}, err
	}
	return s.setPassword(ctx, account, password)
}

// ConfirmEmail takes the link only from the account's own session, so that whoever gets a stray mail cannot vouch for a stranger.
func (s *Store) ConfirmEmail(ctx context.Context, signedIn id.Account, token string) error {
	account, err := s.linked(ctx, toConfirm, token)
	if err != nil {
		return err
	}
	if account.ID != signedIn {
		return fault.Forbidden(fault.CodePermission, "This link is for another account. Sign in to that one, then open it again.")
	}
	if _, err := s.pool.Exec(ctx, confirmEmail, account.ID, account.Email); err != nil {
		return fmt.Errorf("confirm email: %w", err)
	}
	return nil
}

const confirmEmail = `UPDATE accounts SET email_confirmed = true WHERE id = $1 AND email = $2`
