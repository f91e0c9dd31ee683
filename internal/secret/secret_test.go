package secret

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func load(t *testing.T, dir string) *Key {
	t.Helper()
	key, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestASecretOpensOnlyWithItsKeyAndOwner(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	sealed := load(t, dir).Seal("one", []byte("hunter2"))
	if plain, err := load(t, dir).Open("one", sealed); string(plain) != "hunter2" {
		t.Errorf("after loading again: %q, %v", plain, err)
	}
	if _, err := load(t, dir).Open("two", sealed); !errors.Is(err, ErrOtherKey) {
		t.Errorf("for another owner: %v", err)
	}
	if _, err := load(t, t.TempDir()).Open("one", sealed); !errors.Is(err, ErrOtherKey) {
		t.Errorf("with another key: %v", err)
	}
	if info, err := os.Stat(filepath.Join(dir, FileName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
}
