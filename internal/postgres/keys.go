package postgres

import (
	"context"
	"fmt"
)

// NoteKey records that a secret key serves the database, and reports whether it is the first that did.
func (db *DB) NoteKey(ctx context.Context, fingerprint []byte) (first bool, err error) {
	_, err = db.People.Exec(ctx, `INSERT INTO server_keys (fingerprint) VALUES ($1) ON CONFLICT DO NOTHING`, fingerprint)
	if err == nil {
		err = db.People.QueryRow(ctx, `SELECT fingerprint = $1 FROM server_keys ORDER BY first_used LIMIT 1`, fingerprint).Scan(&first)
	}
	if err != nil {
		return false, fmt.Errorf("note the secret key: %w", err)
	}
	return first, nil
}
