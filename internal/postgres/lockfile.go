package postgres

import (
	"context"
	"errors"
	"os"
	"syscall"

	"countersign/internal/pause"
)

// lockFile is an advisory lock that the kernel releases when the last process
// holding it ends, however it ends.
type lockFile struct{ *os.File }

func openLock(path string) (lockFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	return lockFile{file}, err
}

func (l lockFile) try(how int) (taken bool, err error) {
	err = syscall.Flock(int(l.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (l lockFile) take(ctx context.Context, how int) error {
	return pause.Until(ctx, func() (bool, error) { return l.try(how) })
}

// release unlocks before closing: a child between fork and exec would
// otherwise keep the lock for a moment.
func (l lockFile) release() {
	_ = syscall.Flock(int(l.Fd()), syscall.LOCK_UN)
	_ = l.Close()
}

// held reports whether any process holds the lock at path.
func held(path string) (bool, error) {
	lock, err := openLock(path)
	if err != nil {
		return false, err
	}
	defer lock.release()
	taken, err := lock.try(syscall.LOCK_EX)
	return !taken, err
}
