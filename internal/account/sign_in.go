package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/ratelimit"
)

// CodeWrongPassword is the error of a wrong password and of an unknown email alike.
const CodeWrongPassword fault.Code = "wrong-password"

// BrowserLifetime is how long a browser stays known after it signs in.
const BrowserLifetime = 365 * 24 * time.Hour

const attemptWindow = 15 * time.Minute

// The limits on failed attempts.
var (
	perBrowser        = ratelimit.Limit{What: "attempts from this browser", Most: 10, Window: attemptWindow}
	perEmailAndSource = ratelimit.Limit{What: "attempts at this account from your network", Most: 10, Window: attemptWindow}
	perEmail          = ratelimit.Limit{What: "attempts at this account", Most: 50, Window: attemptWindow}
	perSource         = ratelimit.Limit{What: "attempts from your network", Most: 200, Window: attemptWindow}
)

// Attempt is one try at signing in.
type Attempt struct {
	Email    string
	Password string
	Source   netip.Addr
	Browser  string // the token from Remember, if this browser has one
}

// SignIn checks an email and password. Attempts are counted before the check, so that simultaneous
// ones cannot pass the limit. A known browser has a count of its own, so nobody else can lock its person out.
func (s *Store) SignIn(ctx context.Context, attempt Attempt) (Account, error) {
	email, err := ParseEmail(attempt.Email)
	if attempt.Password == "" {
		err = errors.Join(err, fault.Invalid("password", "password is required."))
	}
	if err != nil {
		return Account{}, err
	}
	buckets, err := s.buckets(ctx, email, attempt)
	if err != nil {
		return Account{}, err
	}
	for _, bucket := range buckets {
		if err := bucket.Count(ctx, s.pool); err != nil {
			return Account{}, err
		}
	}
	account, err := s.verify(ctx, email, attempt.Password)
	if err != nil {
		return Account{}, err
	}
	for _, bucket := range buckets {
		if err := bucket.TakeBack(ctx, s.pool); err != nil {
			return Account{}, err
		}
	}
	return account, nil
}

// Remember returns the token by which a browser that has just signed in is known next time, in place of its earlier one.
func (s *Store) Remember(ctx context.Context, account Account, earlier string) (string, error) {
	token := rand.Text()
	var batch pgx.Batch
	batch.Queue(`DELETE FROM sessions WHERE token IN (SELECT token FROM sessions WHERE expiry < now() FOR UPDATE SKIP LOCKED)`)
	batch.Queue(`DELETE FROM known_browsers WHERE hash IN
		(SELECT hash FROM known_browsers WHERE hash = $1 OR expires_at < now() FOR UPDATE SKIP LOCKED)`, digest(earlier))
	batch.Queue(`INSERT INTO known_browsers VALUES ($1, $2, now() + $3::interval)`, digest(token), account.ID, BrowserLifetime)
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return "", fmt.Errorf("remember browser: %w", err)
	}
	return token, nil
}

func (s *Store) verify(ctx context.Context, email, password string) (Account, error) {
	account, hash, err := s.byEmail(ctx, email)
	if err != nil {
		return Account{}, err
	}
	switch ok, err := s.hasher.matches(ctx, password, hash); {
	case err != nil:
		return Account{}, err
	case !ok:
		return Account{}, fault.New(http.StatusUnauthorized, CodeWrongPassword, "The email or password is wrong.").On("password")
	}
	return account, nil
}

// buckets puts the email's own last, so that a source which has been stopped adds nothing to it.
func (s *Store) buckets(ctx context.Context, email string, attempt Attempt) ([]ratelimit.Bucket, error) {
	var known bool
	err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM known_browsers b JOIN accounts a ON a.id = b.account_id
			WHERE b.hash = $1 AND a.email = $2 AND b.expires_at > now())`, digest(attempt.Browser), email).Scan(&known)
	if err != nil {
		return nil, fmt.Errorf("find browser: %w", err)
	}
	if known {
		return []ratelimit.Bucket{perBrowser.For(attempt.Browser)}, nil
	}
	source := ratelimit.Source(attempt.Source)
	return []ratelimit.Bucket{perSource.For(source), perEmailAndSource.For(email + " " + source), perEmail.For(email)}, nil
}

func digest(parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return sum[:]
}
