// Package ratelimit bounds how often one party may do one thing. The counts are in the database, so all servers share them.
package ratelimit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/fault"
	"countersign/internal/throttle"
)

// Limit is the most that a party may do in the window that starts with its first try.
type Limit struct {
	What   string // completes "There have been too many", and keeps this limit's counts apart from others'
	Most   int
	Window time.Duration
}

// Bucket is one party's count under one limit.
type Bucket struct {
	limit Limit
	key   []byte
}

// For returns the bucket of a party, which is stored only as a hash.
func (l Limit) For(party string) Bucket {
	key := sha256.Sum256([]byte(l.What + "\x00" + party))
	return Bucket{l, key[:]}
}

// Source is the party behind an address.
func Source(address netip.Addr) string { return throttle.Subscriber(address).String() }

// Count counts one more try, and fails with fault.CodeRateLimited if that is past the limit.
func (b Bucket) Count(ctx context.Context, pool *pgxpool.Pool) error {
	var count int
	var left time.Duration
	err := pool.QueryRow(ctx, `INSERT INTO rate_counts AS c VALUES ($1, 1, now() + $2::interval) ON CONFLICT (bucket) DO UPDATE SET
			count = CASE WHEN c.expires_at > now() THEN c.count + 1 ELSE 1 END,
			expires_at = CASE WHEN c.expires_at > now() THEN c.expires_at ELSE excluded.expires_at END
		RETURNING count, expires_at - now()`, b.key, b.limit.Window).Scan(&count, &left)
	if err != nil {
		return fmt.Errorf("count %s: %w", b.limit.What, err)
	}
	if count > b.limit.Most {
		return fault.New(http.StatusTooManyRequests, fault.CodeRateLimited,
			"There have been too many %s. Try again in %.0f min.", b.limit.What, max(math.Ceil(left.Minutes()), 1))
	}
	return nil
}

// TakeBack uncounts a try.
func (b Bucket) TakeBack(ctx context.Context, pool *pgxpool.Pool) error {
	if _, err := pool.Exec(ctx, `UPDATE rate_counts SET count = count - 1 WHERE bucket = $1`, b.key); err != nil {
		return fmt.Errorf("take back one of the %s: %w", b.limit.What, err)
	}
	return nil
}

// QueueSweep deletes the counts of windows that are over.
func QueueSweep(b *pgx.Batch) {
	b.Queue(`DELETE FROM rate_counts WHERE bucket IN (SELECT bucket FROM rate_counts WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`)
}
