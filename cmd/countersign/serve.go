package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/internal/logging"
	"countersign/internal/outbound"
	"countersign/internal/policy"
	"countersign/web"
)

// serverFlags are what serve and demo share.
type serverFlags struct {
	Listen       string             `env:"COUNTERSIGN_LISTEN" default:"127.0.0.1:8080" help:"The address to listen on."`
	BaseURL      string             `env:"COUNTERSIGN_BASE_URL" help:"Where people and agents reach the server. The default is the address it listens on."`
	WritePolicy  policy.WritePolicy `env:"COUNTERSIGN_WRITE_POLICY" default:"conflicts" enum:"conflicts,review" help:"A ceiling over all orgs: with review, every agent change waits."`
	AllowPrivate []netip.Prefix     `env:"COUNTERSIGN_ALLOW_PRIVATE" placeholder:"CIDR" help:"Private or loopback ranges that upstreams and webhooks may be in, such as 10.0.0.0/8."`
	TrustedProxy []netip.Prefix     `env:"COUNTERSIGN_TRUSTED_PROXY" placeholder:"CIDR" help:"Ranges of reverse proxies, besides this machine, whose X-Forwarded-For is believed."`

	MetricsListen string        `env:"COUNTERSIGN_METRICS_LISTEN" placeholder:"ADDRESS" help:"A private address for Prometheus metrics, such as 127.0.0.1:9090. Without it there are none."`
	AccessLog     bool          `env:"COUNTERSIGN_ACCESS_LOG" help:"Log a line for each request."`
	LogLevel      slog.Level    `env:"COUNTERSIGN_LOG_LEVEL" default:"info" help:"The least that is logged: info, warn or error."`
	ClientTimeout time.Duration `env:"COUNTERSIGN_CLIENT_TIMEOUT" default:"30s" help:"How long a client may stall while it sends a request or takes an answer."`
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
	if f.ClientTimeout < time.Second {
		return fmt.Errorf("--client-timeout must be at least 1s, not %s", f.ClientTimeout)
	}
	listener, err := listen(ctx, "--listen", f.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var operator net.Listener
	if f.MetricsListen != "" {
		if operator, err = listen(ctx, "--metrics-listen", f.MetricsListen); err != nil {
			return err
		}
		defer operator.Close()
	}
	baseURL, err := parseBaseURL(f.BaseURL, listener.Addr())
	if err != nil {
		return err
	}
	paceCollector()
	log := logging.New(os.Stderr, f.LogLevel)
	slog.SetDefault(log)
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
		servers, serving := errgroup.WithContext(ctx)
		if operator != nil {
			fmt.Printf("Metrics are at http://%s/metrics\n", operator.Addr())
			servers.Go(func() error { return web.Serve(serving, operator, a.operatorHandler(), f.ClientTimeout, log) })
		}
		fmt.Printf("Countersign is listening on %s. Open %s\n", listener.Addr(), baseURL)
		servers.Go(func() error { return web.Serve(serving, listener, a.echo, f.ClientTimeout, log) })
		return servers.Wait()
	})
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil { // Listen would take a blank for every interface
		return nil, fmt.Errorf("%s must be a host and a port, such as 127.0.0.1:8080, not %q", flag, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

// parseBaseURL returns a scheme and a host with nothing after them.
func parseBaseURL(given string, listening net.Addr) (string, error) {
	if given = strings.TrimSpace(given); given == "" {
		if tcp, ok := listening.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
			return fmt.Sprintf("http://localhost:%d", tcp.Port), nil
		}
		return "http://" + listening.String(), nil
	}
	u, whole := outbound.ParseURL(given)
	if !whole || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
		return "", fmt.Errorf("--base-url must be a scheme and a host with no path, such as https://countersign.example.com, not %q", given)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), nil
}
