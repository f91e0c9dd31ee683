// Package secret keeps the server's key, which lives outside the database, and encrypts with it.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FileName is the key's file in the data directory.
const FileName = "secret.key"

const keyLength = 32

// ErrOtherKey means that a stored secret was not sealed with this key.
var ErrOtherKey = errors.New("a stored secret was encrypted with another key; every server of one database needs the same " + FileName)

// Key is the server's key.
type Key struct {
	master []byte
	aead   cipher.AEAD
}

// Parse reads a key of 64 hex digits.
func Parse(text string) (*Key, error) {
	master, err := hex.DecodeString(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil || len(master) != keyLength {
		return nil, errors.New("the secret key must be 64 hex digits, such as openssl rand -hex 32 prints")
	}
	key := &Key{master: master}
	block, err := aes.NewCipher(key.Derive("secrets at rest"))
	if err == nil {
		key.aead, err = cipher.NewGCMWithRandomNonce(block)
	}
	return key, err
}

// Load reads the key in a data directory, and makes it if there is none. Servers that start at once get the same one.
func Load(dataDir string) (*Key, error) {
	path := filepath.Join(dataDir, FileName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(path); err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	key, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// create links a finished file into place, so nobody reads half a key or replaces one in use.
func create(path string) error {
	// Others may pass through: as root, the private database runs as another user in this directory.
	if err := os.MkdirAll(filepath.Dir(path), 0o711); err != nil { //nolint:gosec // see above
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), FileName+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	master := make([]byte, keyLength)
	_, _ = rand.Read(master) // never fails
	_, err = fmt.Fprintf(file, "%x\n", master)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), path)
}

// Derive returns 32 bytes for one purpose, such as the seed of a signing key.
func (k *Key) Derive(purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, k.master, nil, purpose, keyLength)
	if err != nil {
		panic(err) // only a length beyond the hash's reach fails
	}
	return derived
}

// Seal encrypts a secret for one owner, such as a row's id. It opens for no other.
func (k *Key) Seal(owner string, plain []byte) []byte {
	return k.aead.Seal(nil, nil, plain, []byte(owner))
}

// Open decrypts what Seal returned.
func (k *Key) Open(owner string, sealed []byte) ([]byte, error) {
	plain, err := k.aead.Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return nil, ErrOtherKey
	}
	return plain, nil
}
