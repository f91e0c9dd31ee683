// Package id gives each noun an id type of its own. Ids are version 7 UUIDs, so they sort by time.
package id

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// ID names one T. The zero ID means none: NULL in the database and "" as text.
type ID[T any] [16]byte

type (
	account    struct{}
	org        struct{}
	agent      struct{}
	connection struct{}
	token      struct{}
	record     struct{}
	proposal   struct{}
	approval   struct{}
	event      struct{}
	rule       struct{}
	upstream   struct{}
)

// The ids that several packages share. An applied change is named by the Event of its decision.
type (
	Account    = ID[account]
	Org        = ID[org]
	Agent      = ID[agent]
	Connection = ID[connection]
	Token      = ID[token]
	Record     = ID[record]
	Proposal   = ID[proposal]
	Approval   = ID[approval]
	Event      = ID[event]
	Rule       = ID[rule]
	Upstream   = ID[upstream]
)

// ErrMalformed reports text that is not an id.
var ErrMalformed = errors.New("not an id")

// New returns a fresh id.
func New[I ~[16]byte]() I { return At[I](time.Now()) }

// At returns a fresh id that sorts by t, to the microsecond.
func At[I ~[16]byte](t time.Time) I {
	b := Floor[[16]byte](t)
	_, _ = rand.Read(b[8:]) // never fails
	b[8] = b[8]&0x3f | 0x80
	return I(b)
}

// Floor returns a bound below every id made at or after t, and above every earlier one.
func Floor[I ~[16]byte](t time.Time) I {
	micros := uint64(max(t.UnixMicro(), 0))
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], micros/1000<<16|0x7000|micros%1000*4)
	return I(b)
}

// Parse reads an id in its text form. It refuses the empty string.
func Parse[I ~[16]byte](text string) (I, error) {
	u, err := uuid.Parse(text)
	if err != nil || u == uuid.Nil {
		return I{}, ErrMalformed
	}
	return I(u), nil
}

// IsZero reports whether the id names nothing.
func (i ID[T]) IsZero() bool { return i == ID[T]{} }

// Compare orders ids as the database does.
func (i ID[T]) Compare(other ID[T]) int { return bytes.Compare(i[:], other[:]) }

func (i ID[T]) String() string {
	if i.IsZero() {
		return ""
	}
	return uuid.UUID(i).String()
}

// MarshalText implements encoding.TextMarshaler.
func (i ID[T]) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *ID[T]) UnmarshalText(text []byte) (err error) {
	*i = ID[T]{}
	if len(text) > 0 {
		*i, err = Parse[ID[T]](string(text))
	}
	return err
}

// UUIDValue implements pgtype.UUIDValuer.
func (i ID[T]) UUIDValue() (pgtype.UUID, error) {
	return pgtype.UUID{Bytes: i, Valid: !i.IsZero()}, nil
}

// ScanUUID implements pgtype.UUIDScanner.
func (i *ID[T]) ScanUUID(v pgtype.UUID) error {
	*i = v.Bytes
	return nil
}
