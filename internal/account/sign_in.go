package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/fault"
	"countersign/internal/throttle"
)

// CodeWrongPassword is the error of a wrong password and of an unknown email alike.
const CodeWrongPassword fault.Code = "wrong-password"

// BrowserLifetime is how long a browser stays known after it signs in.
const BrowserLifetime = 365 * 24 * time.Hour

// The failed attempts allowed in one window.
const (
	attemptWindow     = 15 * time.Minute
	perBrowser        = 10
	perEmailAndSource = 10
	perEmail          = 50
	perSource         = 200
)

// Attempt is one try at signing in.
type Attempt struct {
	Email    string
	Password string
	Source   netip.Addr
	Browser  string // the token from Remember, if this browser has one
}

// bucket counts the attempts that have something in common.
type bucket struct {
	key   []byte
	limit int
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
	keys := make([][]byte, len(buckets))
	for i, b := range buckets {
		if err := s.count(ctx, b); err != nil {
			return Account{}, err
		}
		keys[i] = b.key
	}
	account, err := s.verify(ctx, email, attempt.Password)
	if err != nil {
		return Account{}, err
	}
	for _, key := range keys {
		if _, err := s.pool.Exec(ctx, `UPDATE sign_in_attempts SET attempts = attempts - 1 WHERE bucket = $1`, key); err != nil {
			return Account{}, fmt.Errorf("take back attempt: %w", err)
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
func (s *Store) buckets(ctx context.Context, email string, attempt Attempt) ([]bucket, error) {
	if err := s.sweepAttempts(ctx); err != nil {
		return nil, err
	}
	var known bool
	err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM known_browsers b JOIN accounts a ON a.id = b.account_id
			WHERE b.hash = $1 AND a.email = $2 AND b.expires_at > now())`, digest(attempt.Browser), email).Scan(&known)
	if err != nil {
		return nil, fmt.Errorf("find browser: %w", err)
	}
	if known {
		return []bucket{{digest("browser", attempt.Browser), perBrowser}}, nil
	}
	source := network(attempt.Source)
	return []bucket{
		{digest("source", source), perSource},
		{digest("email and source", email, source), perEmailAndSource},
		{digest("email", email), perEmail},
	}, nil
}

// network names where an attempt comes from.
func network(source netip.Addr) string { return throttle.Subscriber(source).String() }

// sweepAttempts ends the windows that are over.
func (s *Store) sweepAttempts(ctx context.Context) error {
	return s.send(ctx, func(b *pgx.Batch) {
		b.Queue(`DELETE FROM sign_in_attempts WHERE bucket IN
			(SELECT bucket FROM sign_in_attempts WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`)
	})
}

func (s *Store) count(ctx context.Context, b bucket) error {
	var attempts int
	var left time.Duration
	err := s.pool.QueryRow(ctx, `INSERT INTO sign_in_attempts AS a VALUES ($1, 1, now() + $2::interval)
		ON CONFLICT (bucket) DO UPDATE SET attempts = a.attempts + 1
		RETURNING attempts, expires_at - now()`, b.key, attemptWindow).Scan(&attempts, &left)
	if err != nil {
		return fmt.Errorf("count attempt: %w", err)
	}
	if attempts > b.limit {
		return fault.New(http.StatusTooManyRequests, fault.CodeRateLimited,
			"There have been too many attempts. Try again in %.0f min.", max(math.Ceil(left.Minutes()), 1))
	}
	return nil
}

func digest(parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return sum[:]
}
