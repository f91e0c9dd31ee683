// Package outbound makes the calls to addresses that users choose. Private and loopback ones need the operator's say-so.
package outbound

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrPrivate means that an address is not public and the operator has not allowed it.
var ErrPrivate = errors.New("that is a private or loopback address; the operator can allow it with --allow-private")

// Guard judges addresses.
type Guard struct {
	allowed []netip.Prefix
	public  *ssrf.Guardian
}

// NewGuard allows public addresses and those in the given ranges.
func NewGuard(allowed []netip.Prefix) *Guard {
	return &Guard{allowed: allowed, public: ssrf.New(ssrf.WithAnyPort())}
}

// Check judges one resolved address.
func (g *Guard) Check(address netip.AddrPort) error {
	ip := address.Addr().Unmap()
	if slices.ContainsFunc(g.allowed, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return nil
	}
	network := "tcp6"
	if ip.Is4() {
		network = "tcp4"
	}
	if g.public.Safe(network, netip.AddrPortFrom(ip, address.Port()).String(), nil) != nil {
		return fmt.Errorf("%s: %w", ip, ErrPrivate)
	}
	return nil
}

// Client returns a client with connections of its own. It judges each address as it dials,
// so a name cannot change its answer in between, and it follows no redirect. Bound each call with its context.
func (g *Guard) Client() *http.Client {
	dialer := &net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(parsed)
	}}
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
			IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: 64 << 10,
		},
	}
}
