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
	earlier []earlierUse
}

type earlierUse struct {
	owner           [16]byte
	request, answer []byte
}

func newIdempotency(key string, c *change.Change) (*idempotency, error) {
	request := sha256.Sum256(change.Encode(c))
	return &idempotency{key: key, request: request[:]}, change.CheckText("Idempotency-Key", key, maxIdempotencyKey)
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
		if !bytes.Equal(use.request, i.request) {
			return false, fault.New(http.StatusUnprocessableEntity, "idempotency-key-reused",
				"This Idempotency-Key was used for a different request. Use a new key for each new change.").On("Idempotency-Key")
		}
		*answer = change.Answer{}
		return true, json.Unmarshal(use.answer, answer)
	}
	return false, nil
}

func (i *idempotency) keep(tx *Tx, answer *change.Answer) {
	if i != nil {
		tx.Writes.Queue(`INSERT INTO idempotency_keys (org_id, key, owner_id, request, answer) VALUES ($1, $2, $3, $4, $5)`,
			tx.View.Org.ID, i.key, keyOwner(tx.View), i.request, []byte(change.Encode(answer)))
	}
}

// QueueForgetKeys drops a batch of idempotency keys that are more than a day old, in every org.
func QueueForgetKeys(b *pgx.Batch) {
	b.Queue(`DELETE FROM idempotency_keys WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM idempotency_keys WHERE created_at < now() - interval '24 hours' LIMIT 200000))`)
}
