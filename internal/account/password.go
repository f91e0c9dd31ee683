package account

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"countersign/internal/fault"
)

// The bounds on a password's length, in characters.
const (
	MinPassword = 8
	MaxPassword = 1000
)

// The argon2id cost is OWASP's recommendation. Each hash names its own, so that it can be raised later.
const (
	argonMemoryKiB = 19 * 1024
	argonPasses    = 2
	saltBytes      = 16
	keyBytes       = 32
	hashFormat     = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
)

func checkPassword(password string) error {
	switch length := utf8.RuneCountInString(password); {
	case length < MinPassword:
		return fault.Invalid("password", "password must be at least %d characters long.", MinPassword)
	case length > MaxPassword:
		return fault.Invalid("password", "password is longer than %d characters.", MaxPassword)
	}
	return nil
}

// hasher holds one slot for each hash that may run at once, which leaves processors free for other requests.
type hasher chan struct{}

func newHasher() hasher { return make(hasher, min(max(runtime.GOMAXPROCS(0)/2, 1), 8)) }

func (h hasher) derive(ctx context.Context, password string, salt []byte, memory, passes uint32) (string, error) {
	select {
	case h <- struct{}{}:
		defer func() { <-h }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	key := argon2.IDKey([]byte(norm.NFC.String(password)), salt, passes, memory, 1, keyBytes)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(hashFormat, memory, passes, encode(salt)+"$"+encode(key)), nil
}

func (h hasher) hash(ctx context.Context, password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	return h.derive(ctx, password, salt, argonMemoryKiB, argonPasses)
}

// matches does the same work when there is no readable hash, so that its time does not tell who has an account.
func (h hasher) matches(ctx context.Context, password, stored string) (bool, error) {
	var memory, passes uint32
	var saltAndKey string
	_, formatErr := fmt.Sscanf(stored, hashFormat, &memory, &passes, &saltAndKey)
	encodedSalt, _, _ := strings.Cut(saltAndKey, "$")
	salt, saltErr := base64.RawStdEncoding.DecodeString(encodedSalt)
	if formatErr != nil || saltErr != nil || passes == 0 {
		_, err := h.hash(ctx, password)
		return false, err
	}
	derived, err := h.derive(ctx, password, salt, memory, passes)
	return subtle.ConstantTimeCompare([]byte(derived), []byte(stored)) == 1, err
}
