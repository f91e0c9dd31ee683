package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"code.dny.dev/ssrf"
)

// Check only judges; nothing here is dialled.
func TestOnlyPublicAndAllowedAddressesPass(t *testing.T) {
	guard := NewGuard([]netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")})
	for address, want := range map[string]bool{
		"93.184.215.14": true, "2606:4700::1": true, "10.1.2.3": true, "::ffff:10.1.2.3": true,
		"10.2.0.1": false, "127.0.0.1": false, "::1": false, "::ffff:127.0.0.1": false, "169.254.1.1": false,
		"192.168.0.1": false, "100.64.0.1": false, "0.0.0.0": false, "fd00::1": false,
	} {
		if err := guard.Check("https", netip.MustParseAddr(address)); (err == nil) != want {
			t.Errorf("%s: %v, want allowed %t", address, err, want)
		}
	}
}

var loopback = netip.MustParsePrefix("127.0.0.0/8")

func get(t *testing.T, guard *Guard, address string) error {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	response, err := guard.Client().Do(request)
	if err == nil {
		err = response.Body.Close()
	}
	return err
}

func TestTheClientDialsLoopbackOnlyWhenAllowed(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	if err := get(t, NewGuard(nil), server.URL); !errors.Is(err, ErrPrivate) {
		t.Errorf("by default: %v", err)
	}
	if err := get(t, NewGuard([]netip.Prefix{loopback}), server.URL); err != nil {
		t.Errorf("when allowed: %v", err)
	}
}

// The guard is told that loopback is public, so that only the test's own server can be reached.
func TestAPublicAddressIsDialledOnlyOverHTTPS(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, allowed := range [][]netip.Prefix{nil, {loopback}} {
		guard := &Guard{allowed: allowed, public: ssrf.New(ssrf.WithAllowedV4Prefixes(loopback))}
		if err := get(t, guard, server.URL); !errors.Is(err, ErrPlain) {
			t.Errorf("http, with %v allowed: %v", allowed, err)
		}
		if err := get(t, guard, strings.Replace(server.URL, "http:", "https:", 1)); !errors.Is(err, http.ErrSchemeMismatch) {
			t.Errorf("https did not reach the server: %v", err)
		}
		if u, _ := ParseURL(server.URL); !errors.Is(guard.CheckURL(u), ErrPlain) {
			t.Errorf("%s was not refused beforehand", u)
		}
	}
}
