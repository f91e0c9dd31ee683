// Package once lets a form that is sent twice act once, and gives both senders the same result.
package once

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/fault"
)

// CodeAlreadySent is the error of a repeat that comes too late to be given the first result.
const CodeAlreadySent fault.Code = "already-sent"

const (
	resultLifetime = time.Minute
	claimLifetime  = 24 * time.Hour
	patience       = 20 * time.Second
	pollInterval   = 50 * time.Millisecond
)

// Store remembers the forms that were sent.
type Store struct{ pool *pgxpool.Pool }

// NewStore returns a Store. QueueForget must run at intervals.
func NewStore(pool *pgxpool.Pool) *Store { return &Store{pool: pool} }

// Do runs act unless it has run for this submission, which must hold something unguessable.
// The result may be a secret: it is stored sealed under the submission, which is not stored.
// If act fails, the submission can be sent again. It runs to its end even if the sender goes away.
func (s *Store) Do(ctx context.Context, submission string, act func(context.Context) (string, error)) (string, error) {
	key := sha256.Sum256([]byte(submission))
	hash := sha256.Sum256(key[:])
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return "", err
	}
	c := claim{pool: s.pool, hash: hash[:], seal: seal}
	ctx = context.WithoutCancel(ctx)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		tag, err := s.pool.Exec(ctx, `INSERT INTO submissions (hash) VALUES ($1) ON CONFLICT DO NOTHING`, c.hash)
		if err != nil {
			return "", fmt.Errorf("claim submission: %w", err)
		}
		if tag.RowsAffected() == 1 {
			return c.run(ctx, act)
		}
		if result, done, err := c.result(ctx); done || err != nil {
			return result, err
		}
	}
	return "", alreadySent()
}

type claim struct {
	pool *pgxpool.Pool
	hash []byte
	seal cipher.AEAD
}

func (c claim) run(ctx context.Context, act func(context.Context) (string, error)) (string, error) {
	result, err := act(ctx)
	if err != nil {
		_, releaseErr := c.pool.Exec(ctx, `DELETE FROM submissions WHERE hash = $1`, c.hash)
		return "", errors.Join(err, releaseErr)
	}
	sealed := c.seal.Seal(nil, nil, []byte(result), nil)
	if _, err := c.pool.Exec(ctx, `UPDATE submissions SET done = true, result = $2 WHERE hash = $1`, c.hash, sealed); err != nil {
		return "", fmt.Errorf("finish submission: %w", err)
	}
	return result, nil
}

func (c claim) result(ctx context.Context) (result string, done bool, err error) {
	var sealed []byte
	err = c.pool.QueryRow(ctx, `SELECT CASE WHEN created_at > now() - $2::interval THEN result END
		FROM submissions WHERE hash = $1 AND done`, c.hash, resultLifetime).Scan(&sealed)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return "", false, nil
	case err != nil:
		return "", false, fmt.Errorf("read submission: %w", err)
	case sealed == nil:
		return "", true, alreadySent()
	}
	opened, err := c.seal.Open(nil, nil, sealed, nil)
	return string(opened), true, err
}

// QueueForget erases old results, and then old submissions.
func QueueForget(b *pgx.Batch) {
	b.Queue(`DELETE FROM submissions WHERE hash IN
		(SELECT hash FROM submissions WHERE created_at < now() - $1::interval FOR UPDATE SKIP LOCKED)`, claimLifetime)
	b.Queue(`UPDATE submissions SET result = NULL WHERE hash IN
		(SELECT hash FROM submissions WHERE result IS NOT NULL AND created_at < now() - $1::interval FOR UPDATE SKIP LOCKED)`, resultLifetime)
}

func alreadySent() error {
	return fault.Conflict(CodeAlreadySent, "This form was already sent, so nothing more was done. To do the same again, send it once more.")
}
