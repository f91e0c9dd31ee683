// Package upstream holds the MCP servers that Countersign stands in front of, and their tools.
package upstream

import (
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// MaxPerOrg is how many upstreams an org may have.
const MaxPerOrg = 100

// Auth says how an upstream is reached.
type Auth string

// The ways.
const (
	ByHeaders Auth = "headers" // streamable HTTP, with any number of headers
	ByOAuth   Auth = "oauth"
	ByCommand Auth = "command" // stdio, from the operator's configuration
)

// Health is what the last check found.
type Health string

// The findings.
const (
	Unchecked   Health = "unchecked"
	Healthy     Health = "healthy"
	Failing     Health = "failing"
	NeedsSignIn Health = "needs_sign_in"
)

// Upstream is one MCP server of one org.
type Upstream struct {
	ID       id.Upstream
	Org      id.Org
	Name     string
	Auth     Auth
	Address  string // never more than a scheme and a host: the rest of a URL can be a secret
	Sealed   []byte
	Revision int

	Health    Health
	Problem   string
	CheckedAt *time.Time
}

// Listed is an upstream with its counts.
type Listed struct {
	Upstream
	Tools, Unconfirmed, Agents int
}

// A name has no underscore, so the first one in a tool's name ends the prefix.
var namePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,15}$`)

// ParseName cleans the name that prefixes an upstream's tools.
func ParseName(name string) (string, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); !namePattern.MatchString(name) {
		return "", fault.Invalid("name", "name must be 1 to 16 letters, digits or hyphens, and start with a letter.")
	}
	return name, nil
}

const columns = `u.id, u.org_id, u.name, u.auth, u.address, u.secret, u.revision, u.health, u.problem, u.checked_at`

func places(u *Upstream) []any {
	return []any{&u.ID, &u.Org, &u.Name, &u.Auth, &u.Address, &u.Sealed, &u.Revision, &u.Health, &u.Problem, &u.CheckedAt}
}

// QueueGet reads one upstream.
func QueueGet(b *pgx.Batch, org id.Org, upstream id.Upstream, into **Upstream) {
	change.QueueOne(b, into, places, `SELECT `+columns+` FROM upstreams u WHERE u.id = $2 AND u.org_id = $1`, org, upstream)
}

// QueueList reads all of an org's upstreams by name.
func QueueList(b *pgx.Batch, org id.Org, into *[]Listed) {
	change.QueueAll(b, into, func(l *Listed) []any { return append(places(&l.Upstream), &l.Tools, &l.Unconfirmed, &l.Agents) },
		`SELECT `+columns+`, t.tools, t.unconfirmed, (SELECT count(*) FROM agents g WHERE g.org_id = $1 AND u.id = ANY (g.upstreams))
		FROM upstreams u, LATERAL (
			SELECT count(*) AS tools, count(*) FILTER (WHERE waits) AS unconfirmed
			FROM upstream_tools WHERE upstream_id = u.id AND offered IS NOT NULL) t
		WHERE u.org_id = $1 ORDER BY u.name`, org)
}

// QueueUnconfirmed reads, by name, the org's upstreams that have tools to confirm, with only their ids, names and Unconfirmed.
func QueueUnconfirmed(b *pgx.Batch, org id.Org, into *[]Listed) {
	change.QueueAll(b, into, func(l *Listed) []any { return []any{&l.ID, &l.Org, &l.Name, &l.Unconfirmed} },
		`SELECT u.id, u.org_id, u.name, count(*) FROM upstream_tools t JOIN upstreams u ON u.id = t.upstream_id
		WHERE t.org_id = $1 AND t.waits AND t.offered IS NOT NULL GROUP BY u.id ORDER BY u.name`, org)
}

// QueueDue takes some upstreams, of any org, whose check is due, and puts their next one off by the interval.
func QueueDue(b *pgx.Batch, interval time.Duration, limit int, into *[]Upstream) {
	change.QueueAll(b, into, places, `UPDATE upstreams u SET check_due_at = now() + $1::interval WHERE id IN (
		SELECT id FROM upstreams WHERE check_due_at <= now() ORDER BY check_due_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING `+columns, interval, limit)
}

// QueueRemaining reads which of these upstreams, of any org, have not been removed.
func QueueRemaining(b *pgx.Batch, upstreams []id.Upstream, into *[]id.Upstream) {
	change.QueueAll(b, into, func(u *id.Upstream) []any { return []any{u} }, `SELECT id FROM upstreams WHERE id = ANY ($1)`, upstreams)
}

// QueueHealth stores what a check found, unless the credential has changed since it began.
func QueueHealth(b *pgx.Batch, u *Upstream, health Health, problem string) {
	b.Queue(`UPDATE upstreams SET health = $3, problem = $4, checked_at = now() WHERE id = $1 AND revision = $2`, u.ID, u.Revision, health, problem)
}
