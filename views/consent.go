package views

import (
	"net/url"

	"countersign/internal/account"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/grant"
	"countersign/internal/loopback"
	"countersign/internal/policy"
)

// Asker is who asks for a connection: a client that waits at Redirect, or a Device.
type Asker struct {
	Agent    string // the name that it gave
	Scope    policy.Scope
	Redirect *url.URL
	Document *url.URL // where its metadata was fetched from, if it was
	Device   *grant.Device
}

// Consent is what the consent page shows.
type Consent struct {
	Asker    Asker
	Action   string
	Account  account.Account
	Orgs     []Link
	Org      change.Org
	Person   change.Person
	Existing *agent.Agent // the person's agent of that name in the org
}

// Preselected is the form before the person has touched it. It never holds write,
// and a device's write mode counts only if it is no looser than what would hold without it.
func (c Consent) Preselected() Form {
	var f Form
	f.Set("scope", string(c.Asker.Scope.Effective(policy.Off)))
	present := change.Agent{WriteMode: c.presentMode()}
	f.Set("write_mode", string(present.WriteMode))
	if d := c.Asker.Device; d != nil && d.WriteMode != "" && !policy.WriteModes.Looser(d.WriteMode, present.Mode(&c.Org.Settings)) {
		f.Set("write_mode", string(d.WriteMode))
	}
	return f
}

func (c Consent) presentMode() policy.WriteMode {
	if c.Existing == nil {
		return ""
	}
	return c.Existing.WriteMode
}

// place is the part of the redirect URI that decides who gets the answer, and what sort of place that is.
func (a Asker) place() (address, sort string) {
	switch u := a.Redirect; {
	case u.Scheme != "http" && u.Scheme != "https":
		return (&url.URL{Scheme: u.Scheme, Opaque: u.Opaque, Host: u.Host, Path: u.Path}).String(), "an app on this computer"
	case loopback.Is(u):
		return u.Host, "a program on this computer"
	default:
		return u.Host, "another site"
	}
}
