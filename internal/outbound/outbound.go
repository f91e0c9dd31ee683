// Package outbound makes the calls to addresses that users choose. Private and loopback ones need the operator's say-so,
// and public ones need https.
package outbound

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrPrivate means that an address is not public and the operator has not allowed it.
var ErrPrivate = errors.New("that is a private or loopback address; the operator can allow it with --allow-private")

// ErrPlain means that a call would cross the internet in the clear.
var ErrPlain = errors.New("a public address must start with https, so that nobody on the way can read what is sent")

// ParseURL reads a whole http or https URL, and reports whether it is one.
func ParseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	_, err = strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Guard judges addresses.
type Guard struct {
	allowed []netip.Prefix
	public  *ssrf.Guardian
}

// NewGuard allows public addresses and those in the given ranges.
func NewGuard(allowed []netip.Prefix) *Guard {
	return &Guard{allowed: allowed, public: ssrf.New(ssrf.WithAnyPort())}
}

// Check judges a call, by a URL's scheme, to one resolved address.
func (g *Guard) Check(scheme string, ip netip.Addr) error {
	ip = ip.Unmap()
	network := "tcp6"
	if ip.Is4() {
		network = "tcp4"
	}
	public := g.public.Safe(network, netip.AddrPortFrom(ip, 443).String(), nil) == nil
	switch {
	case public && scheme != "https":
		return fmt.Errorf("%s: %w", ip, ErrPlain)
	case !public && !slices.ContainsFunc(g.allowed, func(p netip.Prefix) bool { return p.Contains(ip) }):
		return fmt.Errorf("%s: %w", ip, ErrPrivate)
	}
	return nil
}

// CheckURL tells what dialling would refuse, as far as that is known without looking up a name.
func (g *Guard) CheckURL(u *url.URL) error {
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return g.Check(u.Scheme, ip)
	}
	if u.Scheme != "https" && len(g.allowed) == 0 {
		return fmt.Errorf("%s: %w, and a private one needs the operator's --allow-private", u.Hostname(), ErrPlain)
	}
	return nil
}

// Client returns a client with connections of its own. It judges each address as it dials,
// so a name cannot change its answer in between, and it follows no redirect. Bound each call with its context.
func (g *Guard) Client() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     byScheme{plain: g.transport("http"), secure: g.transport("https")},
	}
}

func (g *Guard) transport(scheme string) *http.Transport {
	dialer := &net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(scheme, parsed.Addr())
	}}
	return &http.Transport{
		DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: 64 << 10,
	}
}

// byScheme has two transports because a dialer is not told the scheme.
type byScheme struct{ plain, secure *http.Transport }

func (t byScheme) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" {
		return t.secure.RoundTrip(request)
	}
	return t.plain.RoundTrip(request)
}

func (t byScheme) CloseIdleConnections() {
	t.plain.CloseIdleConnections()
	t.secure.CloseIdleConnections()
}
