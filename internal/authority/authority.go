// Package authority is the OAuth 2.1 authorization server's work: clients, consent, and the tokens of a grant.
package authority

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/grant"
	"countersign/internal/mint"
	"countersign/internal/throttle"
)

// Config is what an Authority needs.
type Config struct {
	// Pool takes the queries of callers that nobody has vouched for, so it is not the one that people wait on.
	Pool     *pgxpool.Pool
	Reader   *access.Reader
	Gate     *gate.Gate
	Minter   *mint.Minter
	Outbound *http.Client // fetches the documents that clients name
	Issuer   string       // the base URL
}

// Authority issues grants and their tokens.
type Authority struct{ config Config }

// New returns an Authority.
func New(config Config) *Authority { return &Authority{config} }

func (a *Authority) send(ctx context.Context, queue func(b *pgx.Batch)) error {
	var b pgx.Batch
	queue(&b)
	return a.config.Pool.SendBatch(ctx, &b).Close()
}

// limit is how often one party may do one thing. The counts are in the database, so all servers share them.
type limit struct {
	what   string
	most   int
	window time.Duration
}

var (
	registrations  = limit{"registrations from this address", 60, time.Hour}
	documentReads  = limit{"client documents fetched for this address", 60, time.Minute}
	deviceRequests = limit{"device requests from this address", 60, time.Hour}
	userCodeTries  = limit{"codes tried by this account", 60, 10 * time.Minute}
	devicePolls    = limit{"polls", 1, time.Second}
	refreshes      = limit{"refreshes of this connection", 120, 10 * time.Minute}
	assertionUses  = limit{"uses of this client assertion", 1, maxAssertionLifetime + 5*time.Minute}
)

func (a *Authority) count(ctx context.Context, l limit, party string) error {
	var count int
	if err := a.send(ctx, func(b *pgx.Batch) { grant.QueueCount(b, access.HashToken(l.what+"\x00"+party), l.window, &count) }); err != nil {
		return err
	}
	if count > l.most {
		return fault.New(http.StatusTooManyRequests, fault.CodeRateLimited,
			"There have been too many %s. The limit is %d in %.0f min; try again later.", l.what, l.most, l.window.Minutes())
	}
	return nil
}

// subscriber is the party behind an address.
func subscriber(address netip.Addr) string { return throttle.Subscriber(address).String() }

// CheckResources refuses any resource (RFC 8707) but this server, which is the only place where its tokens work.
func (a *Authority) CheckResources(resources []string) error {
	for _, resource := range resources {
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(resource), "/"))
		if resource != "" && (err != nil || !a.IsOwn(u) || u.Path != "" && u.Path != "/mcp" || u.Fragment != "") {
			return grant.Refuse(grant.InvalidTarget, "This server issues tokens only for %s/mcp.", a.config.Issuer)
		}
	}
	return nil
}

// IsOwn reports whether a URL leads to this server. One on the loopback goes by all the loopback's names.
func (a *Authority) IsOwn(u *url.URL) bool {
	own, err := url.Parse(a.config.Issuer)
	return err == nil && u.Scheme == own.Scheme && port(u) == port(own) &&
		(strings.EqualFold(u.Hostname(), own.Hostname()) || grant.IsLoopback(u) && grant.IsLoopback(own))
}

func port(u *url.URL) string {
	if u.Port() != "" {
		return u.Port()
	}
	return map[string]string{"http": "80", "https": "443"}[u.Scheme]
}
