// Package pause waits in ways that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits that long. It fails only if ctx ends first.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// Until calls done, with short pauses, until it reports true or fails, or ctx ends.
func Until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := For(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}
