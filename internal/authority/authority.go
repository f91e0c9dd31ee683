// Package authority is the OAuth 2.1 authorization server's work: clients, consent, and the tokens of a grant.
package authority

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/access"
	"countersign/internal/gate"
	"countersign/internal/grant"
	"countersign/internal/loopback"
	"countersign/internal/mint"
	"countersign/internal/postgres"
	"countersign/internal/ratelimit"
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
	return postgres.Send(ctx, a.config.Pool, queue)
}

var (
	registrations  = ratelimit.Limit{What: "registrations from this address", Most: 60, Window: time.Hour}
	documentReads  = ratelimit.Limit{What: "client documents fetched for this address", Most: 60, Window: time.Minute}
	deviceRequests = ratelimit.Limit{What: "device requests from this address", Most: 60, Window: time.Hour}
	userCodeTries  = ratelimit.Limit{What: "codes tried by this account", Most: 60, Window: 10 * time.Minute}
	devicePolls    = ratelimit.Limit{What: "polls", Most: 1, Window: time.Second}
	refreshes      = ratelimit.Limit{What: "refreshes of this connection", Most: 120, Window: 10 * time.Minute}
	assertionUses  = ratelimit.Limit{What: "uses of this client assertion", Most: 1, Window: maxAssertionLifetime + 5*time.Minute}
)

func (a *Authority) count(ctx context.Context, limit ratelimit.Limit, party string) error {
	return limit.For(party).Count(ctx, a.config.Pool)
}

// CheckResources refuses any resource (RFC 8707) but this server, which is the only place where its tokens work.
func (a *Authority) CheckResources(resources []string) error {
	for _, resource := range resources {
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(resource), "/"))
		if resource != "" && (err != nil || !a.isOwn(u) || u.Path != "" && u.Path != "/mcp" || u.Fragment != "") {
			return grant.Refuse(grant.InvalidTarget, "This server issues tokens only for %s/mcp.", a.config.Issuer)
		}
	}
	return nil
}

// isOwn reports whether a URL leads to this server. One on the loopback goes by all the loopback's names.
func (a *Authority) isOwn(u *url.URL) bool {
	own, err := url.Parse(a.config.Issuer)
	return err == nil && u.Scheme == own.Scheme && port(u) == port(own) &&
		(strings.EqualFold(u.Hostname(), own.Hostname()) || loopback.Is(u) && loopback.Is(own))
}

func port(u *url.URL) string {
	if u.Port() != "" {
		return u.Port()
	}
	return map[string]string{"http": "80", "https": "443"}[u.Scheme]
}
