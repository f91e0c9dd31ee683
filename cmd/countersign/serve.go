package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"countersign/internal/policy"
)

const (
	shutdownGrace = 15 * time.Second
	gcPercent     = 300
)

// serverFlags are what serve and demo share.
type serverFlags struct {
	Listen       string             `env:"COUNTERSIGN_LISTEN" default:"127.0.0.1:8080" help:"The address to listen on."`
	BaseURL      string             `env:"COUNTERSIGN_BASE_URL" help:"Where people and agents reach the server. The default is the address it listens on."`
	WritePolicy  policy.WritePolicy `env:"COUNTERSIGN_WRITE_POLICY" default:"conflicts" enum:"conflicts,review" help:"A ceiling over all orgs: with review, every agent change waits."`
	AllowPrivate []netip.Prefix     `env:"COUNTERSIGN_ALLOW_PRIVATE" placeholder:"CIDR" help:"Private or loopback ranges that upstreams and webhooks may be in, such as 10.0.0.0/8."`
	TrustedProxy []netip.Prefix     `env:"COUNTERSIGN_TRUSTED_PROXY" placeholder:"CIDR" help:"Ranges of reverse proxies, besides this machine, whose X-Forwarded-For is believed."`
	administrationFlags
	gatewayFlags
	notifyFlags
}

type serveCommand struct {
	serverFlags
	databaseFlags
}

func (c *serveCommand) Run(ctx context.Context) error {
	return c.serve(ctx, c.databaseFlags, func(a *app) error {
		token, err := a.accounts.IssueSetupToken(ctx)
		if token != "" {
			fmt.Printf("There is no account yet. Create the first with this one-time link:\n\n  %s/setup?token=%s\n\n", a.baseURL, token)
		}
		return err
	})
}

// serve runs the server until ctx ends. prepare runs before the first request is taken.
func (f *serverFlags) serve(ctx context.Context, where databaseFlags, prepare func(a *app) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	baseURL, err := parseBaseURL(f.BaseURL, listener.Addr())
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		// The live heap is a few megabytes, so by default the collector would run dozens of times a second.
		debug.SetGCPercent(gcPercent)
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	return where.use(ctx, func(db *database) error {
		a, err := newApp(ctx, f, db, baseURL, log)
		if err != nil {
			return err
		}
		stop, err := a.startWork(ctx)
		if err != nil {
			return err
		}
		defer stop()
		if err := prepare(a); err != nil {
			return err
		}
		fmt.Printf("Countersign is listening on %s. Open %s\n", listener.Addr(), baseURL)
		return serveHTTP(ctx, listener, a.echo, log)
	})
}

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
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

// parseBaseURL returns a scheme and a host with nothing after them.
func parseBaseURL(given string, listening net.Addr) (string, error) {
	if given = strings.TrimSpace(given); given == "" {
		if tcp, ok := listening.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
			return fmt.Sprintf("http://localhost:%d", tcp.Port), nil
		}
		return "http://" + listening.String(), nil
	}
	u, err := url.Parse(given)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
		return "", fmt.Errorf("--base-url must be a scheme and a host with no path, such as https://countersign.example.com, not %q", given)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), nil
}
