package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
)

// Check only judges; nothing here is dialled.
func TestOnlyPublicAndAllowedAddressesPass(t *testing.T) {
	guard := NewGuard([]netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")})
	for address, want := range map[string]bool{
		"93.184.215.14": true, "2606:4700::1": true, "10.1.2.3": true, "::ffff:10.1.2.3": true,
		"10.2.0.1": false, "127.0.0.1": false, "::1": false, "::ffff:127.0.0.1": false, "169.254.1.1": false,
		"192.168.0.1": false, "100.64.0.1": false, "0.0.0.0": false, "fd00::1": false,
	} {
		if err := guard.Check(netip.AddrPortFrom(netip.MustParseAddr(address), 8443)); (err == nil) != want {
			t.Errorf("%s: %v, want allowed %t", address, err, want)
		}
	}
}

func TestTheClientDialsLoopbackOnlyWhenAllowed(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	get := func(allowed ...netip.Prefix) error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		response, err := NewGuard(allowed).Client().Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		return err
	}
	if err := get(); !errors.Is(err, ErrPrivate) {
		t.Errorf("by default: %v", err)
	}
	if err := get(netip.MustParsePrefix("127.0.0.0/8")); err != nil {
		t.Errorf("when allowed: %v", err)
	}
}
