package gate

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
)

// orgKey is the org's advisory lock. The two-key form has a key space of its own, so no name collides with an org.
func orgKey(org id.Org) (high, low int32) {
	return int32(binary.BigEndian.Uint32(org[8:])), int32(binary.BigEndian.Uint32(org[12:])) //nolint:gosec // any bits make a key
}

// nameKeys is the advisory locks of some names, in one global order.
func nameKeys(org id.Org, names []string) []int64 {
	keys := make([]int64, len(names))
	for i, name := range names {
		hash := sha256.Sum256(append(org[:], name...))
		keys[i] = int64(binary.BigEndian.Uint64(hash[:])) //nolint:gosec // any bits make a key
	}
	slices.Sort(keys)
	return keys
}

// queueLocks takes the org's lock, then the names.
// Every change shares the org's lock, so once a change of access has had it exclusively
// and committed, nothing that was decided before can still commit.
func queueLocks(b *pgx.Batch, credential access.Credential, locks change.Locks) {
	org := credential.Org
	high, low := orgKey(org)
	switch keys := nameKeys(org, locks.Names); {
	case locks.Org:
		exists, arg := credential.Exists()
		b.Queue(`SELECT pg_advisory_xact_lock($3, $4) WHERE `+exists, org, arg, high, low)
	case len(keys) == 1:
		b.Queue(`SELECT pg_advisory_xact_lock_shared($1, $2), pg_advisory_xact_lock($3)`, high, low, keys[0])
	default:
		b.Queue(`SELECT pg_advisory_xact_lock_shared($1, $2), (SELECT count(pg_advisory_xact_lock(key)) FROM unnest((SELECT $3::bigint[])) key)`,
			high, low, keys)
	}
}

// queueFreeLocks is queueLocks for a group, which waits for no name: busy gets the keys that others hold.
func queueFreeLocks(b *pgx.Batch, org id.Org, keys []int64, busy *[]int64) {
	high, low := orgKey(org)
	change.QueueEach(b, func(row pgx.Rows) error { return row.Scan(nil, busy) },
		`SELECT pg_advisory_xact_lock_shared($1, $2), ARRAY(SELECT key FROM unnest((SELECT $3::bigint[])) key WHERE NOT pg_try_advisory_xact_lock(key))`,
		high, low, keys)
}
