package dispatch

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/upstream"
)

// Credential is what an upstream is called with. It is shared by every agent that is given the upstream.
type Credential struct {
	Headers      map[string]string `json:"headers,omitempty" doc:"Sent with every request, and never shown again."`
	ClientID     string            `json:"client_id,omitempty" doc:"For oauth: a client registered beforehand. Left out, Countersign registers itself."`
	ClientSecret string            `json:"client_secret,omitempty"`
	Scope        string            `json:"scope,omitempty" doc:"For oauth: the scopes to ask for, if not those that the upstream names."`
}

// Addition is a new upstream: a URL, or one of the operator's commands.
type Addition struct {
	Name    string        `json:"name" doc:"The prefix of its tools: up to 16 letters, digits or hyphens."`
	URL     string        `json:"url,omitempty" doc:"Of a streamable HTTP server."`
	Auth    upstream.Auth `json:"auth,omitempty" doc:"With url: headers (the default) or oauth."`
	Command string        `json:"command,omitempty" doc:"In place of url: the name of a stdio server in the operator's configuration."`
	Credential
}

// manager lets only an owner or admin, in person, go on to anything that calls out. read may be nil.
func (d *Dispatcher) manager(ctx context.Context, credential access.Credential, read func(b *pgx.Batch)) (*access.View, error) {
	view, err := d.Reader.Read(ctx, credential, read)
	switch {
	case err != nil:
		return nil, err
	case view.IsAgent():
		answer, err := d.Gate.RefuseAgent(ctx, credential, upstream.OpSet, "an upstream")
		return nil, cmp.Or(err, answer.Err(), ErrNotManager)
	case !view.Person.Administers():
		return nil, ErrNotManager
	}
	return view, nil
}

// ErrNotManager refuses anyone but an owner or admin.
var ErrNotManager error = fault.Forbidden(fault.CodePermission, "Only an owner or admin can change upstreams.")

func (d *Dispatcher) managed(ctx context.Context, credential access.Credential, upstreamID id.Upstream) (view *access.View, u *upstream.Upstream, err error) {
	view, err = d.manager(ctx, credential, func(b *pgx.Batch) { upstream.QueueGet(b, credential.Org, upstreamID, &u) })
	if err == nil && u == nil {
		err = fault.NotFound("upstream")
	}
	return view, u, err
}

// Add stores an upstream and checks it. One that does not answer is kept, with its health saying why.
func (d *Dispatcher) Add(ctx context.Context, credential access.Credential, addition Addition) (added id.Upstream, err error) {
	if _, err := d.manager(ctx, credential, nil); err != nil {
		return added, err
	}
	u := &upstream.Upstream{ID: id.New[id.Upstream](), Org: credential.Org, Revision: 1}
	if u.Name, err = upstream.ParseName(addition.Name); err != nil {
		return added, err
	}
	address, err := d.locate(u, &addition)
	if err != nil {
		return added, err
	}
	if u.Sealed, err = d.seal(ctx, u, address, addition.Credential); err != nil {
		return added, err
	}
	if _, err := d.Gate.With(upstream.OpSet, upstream.Adding(u)).Do(ctx, credential, change.Change{Op: upstream.OpSet}); err != nil {
		return added, err
	}
	d.check(ctx, u)
	return u.ID, nil
}

// locate sets how and where u is reached. It returns the whole URL, or nil for a command.
func (d *Dispatcher) locate(u *upstream.Upstream, addition *Addition) (address *url.URL, err error) {
	if command := strings.TrimSpace(addition.Command); command != "" {
		if addition.URL != "" || addition.Auth != "" && addition.Auth != upstream.ByCommand {
			return nil, fault.Invalid("command", "command goes with neither url nor auth.")
		}
		if !slices.Contains(d.Commands.For(u.Org), command) {
			return nil, fault.Invalid("command", "command must name a server that the operator offers this org with --upstreams.")
		}
		u.Auth, u.Address = upstream.ByCommand, command
		return nil, nil //nolint:nilnil // a command has no URL
	}
	if u.Auth, err = change.OneOf("auth", cmp.Or(addition.Auth, upstream.ByHeaders), []upstream.Auth{upstream.ByHeaders, upstream.ByOAuth}); err != nil {
		return nil, err
	}
	if address, err = upstream.ParseURL(addition.URL); err == nil {
		u.Address = address.Scheme + "://" + address.Host
	}
	return address, err
}

func (d *Dispatcher) seal(ctx context.Context, u *upstream.Upstream, address *url.URL, given Credential) (_ []byte, err error) {
	s := upstream.Secret{Client: upstream.Client{
		ID: strings.TrimSpace(given.ClientID), Secret: strings.TrimSpace(given.ClientSecret), Scope: strings.Join(strings.Fields(given.Scope), " "),
	}}
	s.Headers, err = upstream.ParseHeaders(given.Headers)
	err = cmp.Or(err, change.CheckText("client_id", s.Client.ID, upstream.MaxCredential),
		change.CheckText("client_secret", s.Client.Secret, upstream.MaxCredential), change.CheckText("scope", s.Client.Scope, upstream.MaxCredential))
	switch {
	case err != nil:
		return nil, err
	case u.Auth != upstream.ByOAuth && s.Client != upstream.Client{}:
		return nil, fault.Invalid("auth", "A client and scopes go only with OAuth.")
	case u.Auth == upstream.ByOAuth && s.Headers["Authorization"] != "":
		return nil, fault.Invalid("headers", "headers cannot set Authorization with OAuth, which sends its own.")
	case u.Auth == upstream.ByCommand && len(s.Headers) > 0:
		return nil, fault.Invalid("headers", "headers do not go with a command. The operator sets its environment.")
	case s.Client.ID == "" && s.Client.Secret != "":
		return nil, fault.Invalid("client_id", "A client secret needs its client ID.")
	case address != nil:
		s.URL, err = address.String(), d.checkAddress(ctx, address)
	}
	return u.Seal(d.Key, &s), err
}

// checkAddress tells at once what the guard would refuse on dialling.
func (d *Dispatcher) checkAddress(ctx context.Context, address *url.URL) error {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname())
	if err != nil {
		return fault.Invalid("url", "The host %s could not be found.", address.Hostname())
	}
	for _, ip := range ips {
		if err = d.Outbound.Check(address.Scheme, ip); err == nil {
			return nil
		}
	}
	return fault.Invalid("url", "%s", explainNetwork(err))
}

// ReplaceCredential puts a new credential in place of the whole old one. An OAuth upstream must then be signed in to again.
func (d *Dispatcher) ReplaceCredential(ctx context.Context, credential access.Credential, upstreamID id.Upstream, given Credential) error {
	_, u, err := d.managed(ctx, credential, upstreamID)
	if err != nil {
		return err
	}
	if u.Auth == upstream.ByCommand {
		return fault.Invalid("headers", "A command has no credential here. The operator sets its environment.")
	}
	old, err := d.open(u)
	if err != nil {
		return err
	}
	address, err := upstream.ParseURL(old.URL)
	if err != nil {
		return err
	}
	sealed, err := d.seal(ctx, u, address, given)
	if err != nil {
		return err
	}
	return d.reseal(ctx, credential, u, sealed)
}

func (d *Dispatcher) open(u *upstream.Upstream) (*upstream.Secret, error) {
	s, err := u.Open(d.Key)
	if err != nil {
		return nil, fault.Conflict(upstream.CodeChanged, "%s was encrypted with another secret key. Restore that key, or remove the upstream and add it again.", u.Name)
	}
	return s, nil
}

// reseal stores u's new secret, brings u up to date, and checks it.
func (d *Dispatcher) reseal(ctx context.Context, credential access.Credential, u *upstream.Upstream, sealed []byte) error {
	if _, err := d.Gate.With(upstream.OpSet, upstream.Resealing(u, sealed)).Do(ctx, credential, change.Change{Op: upstream.OpSet}); err != nil {
		return err
	}
	u.Sealed = sealed
	u.Revision++
	d.check(ctx, u)
	return nil
}

// Check reads an upstream's catalogue and health now.
func (d *Dispatcher) Check(ctx context.Context, credential access.Credential, upstreamID id.Upstream) error {
	_, u, err := d.managed(ctx, credential, upstreamID)
	if err == nil {
		d.check(ctx, u)
	}
	return err
}
