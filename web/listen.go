package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	shutdownGrace = 15 * time.Second
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// A client must take this much of an answer within its timeout.
	writeStep = 64 << 10
)

// Serve answers requests until ctx ends, and then gives those under way time to finish.
// It drops a client that stalls for clientTimeout. The server's own work, such as a long wait, has no deadline here.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, clientTimeout time.Duration, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: min(headerTimeout, clientTimeout), ReadTimeout: clientTimeout, IdleTimeout: idleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(impatientListener{listener, clientTimeout}) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

type impatientListener struct {
	net.Listener
	timeout time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return impatientConn{tcp, l.timeout}, nil
	}
	return conn, err
}

// impatientConn gives each step of writing its own deadline, where http.Server has one for the whole request.
type impatientConn struct {
	*net.TCPConn
	timeout time.Duration
}

func (c impatientConn) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.timeout)); err == nil {
			var n int
			n, err = c.TCPConn.Write(data[written:min(written+writeStep, len(data))])
			written += n
		}
	}
	return written, err
}
