package loopback_test

import (
	"net/url"
	"testing"

	"countersign/internal/loopback"
)

func TestOnlyThreeNamesAreLoopback(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]bool{
		"localhost": true, "LocalHost:8080": true, "127.0.0.1": true, "127.0.0.1:1": true, "[::1]": true, "[::1]:8080": true,
		"": false, "localhost.": false, "app.localhost": false, "localhost.example.com": false, "127.0.0.1.example.com": false,
		"127.0.0.2": false, "127.1": false, "2130706433": false, "0.0.0.0": false, "[::]": false, "[::ffff:127.0.0.1]": false,
		"localhost:example.com": false, "localhost@example.com": false,
	} {
		if got := loopback.Is(&url.URL{Host: host}); got != want {
			t.Errorf("%q: got %v", host, got)
		}
	}
}

func TestOnlyALoopbackServerGoesByOtherNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ base, host, want string }{
		{"http://127.0.0.1:8080", "localhost:8080", "http://localhost:8080"},
		{"http://localhost:8080", "[::1]:8080", "http://[::1]:8080"},
		{"http://127.0.0.1:8080", "localhost:9000", "http://127.0.0.1:8080"},
		{"http://127.0.0.1:8080", "example.com:8080", "http://127.0.0.1:8080"},
		{"https://localhost:8443", "127.0.0.1:8443", "https://localhost:8443"},
		{"http://example.com:8080", "localhost:8080", "http://example.com:8080"},
	} {
		if got := loopback.AsAsked(c.base, c.host); got != c.want {
			t.Errorf("%s asked for as %s: got %s", c.base, c.host, got)
		}
	}
}
