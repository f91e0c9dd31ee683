package change

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/policy"
)

// Status is where a record is in its life.
type Status string

// The statuses.
const (
	Draft      Status = "draft"
	Accepted   Status = "accepted"
	Superseded Status = "superseded"
	Archived   Status = "archived"
	Posted     Status = "posted"
)

// Document is the content of one version of a record.
type Document struct {
	Path       string            `json:"path"`
	Kind       string            `json:"kind"`
	Body       string            `json:"body"`
	Fields     jsontext.Value    `json:"fields"`
	Status     Status            `json:"status"`
	Visibility policy.Visibility `json:"visibility"`
}

// SHA is the digest of all six parts. The posting trigger computes the same in SQL.
func (d *Document) SHA() string {
	return Digest(d.Path, d.Kind, d.Body, string(d.Fields), string(d.Status), string(d.Visibility))
}

// Digest is the SHA-256, in hex, of the parts, each followed by a NUL.
// It is unambiguous as long as a part that may hold a NUL has a fixed length.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = io.WriteString(hash, part) // a hash never fails
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil))
}
