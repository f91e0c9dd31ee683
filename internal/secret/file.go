package secret

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FileName is the key's file in the data directory.
const FileName = "secret.key"

// Read reads the key in a data directory. If there is none, the error is fs.ErrNotExist.
func Read(dataDir string) (*Key, error) {
	path := filepath.Join(dataDir, FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	key, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// Load reads the key in a data directory, and makes it if there is none. Servers that start at once get the same one.
func Load(dataDir string) (*Key, error) {
	if key, err := Read(dataDir); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	fresh := Key{master: make([]byte, keyLength)}
	_, _ = rand.Read(fresh.master) // never fails
	if err := fresh.Save(dataDir); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	return Read(dataDir)
}

// Save puts the key in a data directory that has none.
func (k *Key) Save(dataDir string) error {
	// Others may pass through: as root, the private database runs as another user in this directory.
	if err := os.MkdirAll(dataDir, 0o711); err != nil {
		return err
	}
	return CreateFile(filepath.Join(dataDir, FileName), k.Write)
}

// Write writes the key as Parse reads it.
func (k *Key) Write(w io.Writer) error {
	_, err := fmt.Fprintf(w, "%x\n", k.master)
	return err
}

// CreateFile makes a file that only this user can read. It links the finished file into place,
// so nobody reads half of it, and it fails with fs.ErrExist rather than replace one.
func CreateFile(path string, write func(io.Writer) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := os.CreateTemp(dir.Name(), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}
