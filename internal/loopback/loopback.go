// Package loopback knows the names by which a computer calls itself.
package loopback

import (
	"net/url"
	"slices"
	"strings"
)

// Is reports whether a URL's host is localhost, 127.0.0.1 or [::1]. No other spelling counts.
// It decides what may be trusted as local; what must not be dialled is for outbound to judge.
func Is(u *url.URL) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(u.Hostname()))
}

// AsAsked returns the base URL under the name in a request's Host, if both are loopback names, and otherwise as it is.
// An OAuth client that was given localhost refuses metadata about 127.0.0.1.
func AsAsked(baseURL, host string) string {
	base, err := url.Parse(baseURL)
	asked := &url.URL{Scheme: "http", Host: host}
	if err == nil && base.Scheme == asked.Scheme && base.Port() == asked.Port() && Is(base) && Is(asked) {
		return asked.String()
	}
	return baseURL
}
