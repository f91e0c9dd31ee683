// Package kind holds the types of record that an org has, and their schemas.
package kind

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// Kind is a type of record as it is stored.
type Kind struct {
	Name       string         `json:"name"`
	Schema     jsontext.Value `json:"schema,omitzero" doc:"A JSON Schema for the fields of its records."`
	Structural bool           `json:"structural" doc:"Whether every change to its records waits in Review."`
}

// ParseName returns a kind's name as it is stored: every spelling of it gives the same.
func ParseName(field, raw string) (string, error) {
	name, err := change.ParseName(field, raw)
	if err != nil {
		return "", err
	}
	if name, err = change.ParseName(field, change.Fold(name)); err != nil {
		return "", err
	}
	if strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("_-. ", r)
	}) {
		return "", fault.Invalid(field, "%s may hold only letters, digits, spaces, dots, hyphens and underscores.", field)
	}
	return name, nil
}

// Find returns the kind with this name, however it is spelt, or nil.
func Find(kinds []Kind, name string) *Kind {
	name, _ = ParseName("name", name) // no kind has a name that does not parse
	if i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

// QueueDefaults gives a new org its kinds.
func QueueDefaults(b *pgx.Batch, org id.Org) {
	b.Queue(`INSERT INTO kinds (org_id, name, structural) VALUES
		($1, 'note', false), ($1, 'invoice', false),
		($1, 'space', true), ($1, 'cell', true), ($1, 'playbook', true), ($1, 'automation', true), ($1, 'role', true)`, org)
}

const selectKinds = `SELECT name, schema, structural FROM kinds WHERE org_id = $1`

func scan(row pgx.CollectableRow) (k Kind, err error) {
	err = row.Scan(&k.Name, (*[]byte)(&k.Schema), &k.Structural)
	if k.Schema != nil && !k.Schema.IsValid() {
		k.Schema = change.Encode(string(k.Schema)) // still no schema, but it can be listed and replaced
	}
	return k, err
}

// QueueList reads the org's kinds, by name.
func QueueList(b *pgx.Batch, org id.Org, into *[]Kind) {
	b.Queue(selectKinds+` ORDER BY name COLLATE "C"`, org).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, scan)
		return err
	})
}

// Queue reads the org's kinds, ready to check fields.
func Queue(b *pgx.Batch, org id.Org, into *map[string]change.Kind) {
	b.Queue(selectKinds, org).Query(func(rows pgx.Rows) error {
		kinds, err := pgx.CollectRows(rows, scan)
		*into = make(map[string]change.Kind, len(kinds))
		for _, k := range kinds {
			(*into)[k.Name] = change.Kind{Structural: k.Structural, Check: k.checker()}
		}
		return err
	})
}

// checker compiles the schema when it is first needed. One that does not compile refuses all fields.
func (k Kind) checker() func(jsontext.Value) error {
	if k.Schema == nil {
		return nil
	}
	compiled := sync.OnceValues(func() (*schema, error) { return compile(k.Schema) })
	return func(fields jsontext.Value) error {
		s, err := compiled()
		if err != nil {
			return fault.Invalid("fields", "fields cannot be checked until an owner or admin defines the kind %s again: %v", k.Name, err)
		}
		if err := s.check(fields); err != nil {
			return fault.Invalid("fields", "fields do not fit the kind %s: %s.", k.Name, brief(err))
		}
		return nil
	}
}
