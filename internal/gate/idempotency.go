package gate

import (
	"bytes"
	"crypto/sha256"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

const maxIdempotencyKey = 255

// idempotency ties a key to one caller and one request. Its methods do nothing on nil.
type idempotency struct {
	key     string
	request []byte
	paths   []change.PathKey // by which a purge finds the key; nil if the change names none
	earlier []earlierUse
}

type earlierUse struct {
	owner           [16]byte
	request, answer []byte
}

func newIdempotency(key string, c *change.Change) (*idempotency, error) {
	i, asked := &idempotency{key: key}, *c
	for _, path := range []string{c.Path, c.To} {
		if path != "" {
			i.paths = append(i.paths, change.KeyOf(path))
		}
	}
	if c.Op == change.OpPurge {
		asked.ExpectedSHA, asked.Note = "", "" // this digest outlives the content, and must confirm no guess at it
	}
	request := sha256.Sum256(change.Encode(&asked))
	i.request = request[:]
	return i, change.CheckText("Idempotency-Key", key, maxIdempotencyKey)
}

func (i *idempotency) lock() string { return "\x00key" + i.key }

func (i *idempotency) read(b *pgx.Batch, org id.Org) {
	change.QueueAll(b, &i.earlier, func(u *earlierUse) []any { return []any{&u.owner, &u.request, &u.answer} },
		`SELECT owner_id, request, answer FROM idempotency_keys WHERE org_id = $1 AND key = $2`, org, i.key)
}

func keyOwner(view *access.View) [16]byte {
	if view.IsAgent() {
		return view.Connection.ID
	}
	return view.Person.ID
}

// replay gives the first answer if the caller has used the key before.
func (i *idempotency) replay(view *access.View, answer *change.Answer) (bool, error) {
	if i == nil {
		return false, nil
	}
	for _, use := range i.earlier {
		if use.owner != keyOwner(view) {
			continue
		}
		if len(use.request) == 0 {
			return false, keyReused("This Idempotency-Key was used before, and a purge at that change's path has erased its answer. Nothing more was done.")
		}
		if !bytes.Equal(use.request, i.request) {
			return false, keyReused("This Idempotency-Key was used for a different request. Use a new key for each new change.")
		}
		*answer = change.Answer{}
		return true, json.Unmarshal(use.answer, answer)
	}
	return false, nil
}

func keyReused(message string) error {
	return fault.New(http.StatusUnprocessableEntity, "idempotency-key-reused", "%s", message).On("Idempotency-Key")
}

// keep stores the answer. An Undo names no path, so it is filed under those of the versions that it made.
func (i *idempotency) keep(tx *Tx, answer *change.Answer) {
	if i != nil {
		tx.Writes.Queue(`INSERT INTO idempotency_keys (org_id, key, owner_id, request, answer, paths) VALUES ($1, $2, $3, $4, $5,
			coalesce($6::text[], ARRAY(SELECT (SELECT path_key FROM records WHERE id = record_id) FROM versions WHERE change_id = $7)))`,
			tx.View.Org.ID, i.key, keyOwner(tx.View), i.request, []byte(change.Encode(answer)), i.paths, answer.ChangeID)
	}
}

// QueueForgetKeys drops a batch of idempotency keys that are more than a day old, in every org.
func QueueForgetKeys(b *pgx.Batch) {
	b.Queue(`DELETE FROM idempotency_keys WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM idempotency_keys WHERE created_at < now() - interval '24 hours' LIMIT 200000))`)
}
