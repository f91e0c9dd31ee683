// Package secret keeps the server's key, which lives outside the database, and encrypts with it.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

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

// Fingerprint tells keys apart without giving one away.
func (k *Key) Fingerprint() []byte { return k.Derive("fingerprint") }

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
