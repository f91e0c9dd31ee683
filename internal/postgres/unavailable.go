package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Unavailable reports whether err, from a call to the database, means that the
// database is away or that a wait for a lock, a statement or a connection
// timed out. The same request may succeed later. If err came from a commit,
// that may have happened all the same.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return transient(refusal.Code)
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	return errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, errFrozen) ||
		errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
}

func transient(code string) bool {
	switch code {
	case "55P03", // lock timeout
		"40P01", // deadlock
		"25P03", // idle in transaction for too long
		"25006": // read-only, as during a failover
		return true
	case "08P01": // protocol violation: a bug, though in the class of connection errors
		return false
	}
	return strings.HasPrefix(code, "08") || // connection lost
		strings.HasPrefix(code, "53") || // out of disk, memory or connections
		strings.HasPrefix(code, "57") // statement timeout, shutting down, starting up
}
