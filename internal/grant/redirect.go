package grant

import (
	"net/url"
	"slices"
	"strings"

	"countersign/internal/loopback"
)

const maxURL = 2000

// browserSchemes are those that a browser handles itself, so they never lead to an app.
var browserSchemes = []string{"javascript", "vbscript", "data", "file", "filesystem", "blob", "about", "view-source", "ftp", "ws", "wss"}

// parseURL takes an absolute URL in visible ASCII, with no fragment and no user.
func parseURL(text string) (*url.URL, bool) {
	if len(text) > maxURL || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }) {
		return nil, false
	}
	u, err := url.Parse(text)
	return u, err == nil && u.IsAbs() && u.User == nil
}

// IsDocumentURL reports whether text is a URL that the server would fetch a client's document from.
func IsDocumentURL(text string) bool {
	u, ok := parseURL(text)
	return ok && u.Scheme == "https" && u.Hostname() != "" && u.Path != "" &&
		!slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
}

func checkRedirect(uri string) error {
	u, ok := parseURL(uri)
	switch {
	case !ok || u.Scheme == "https" && u.Hostname() == "":
		return Refuse(InvalidRedirectURI, "A redirect URI must be an absolute URL of at most %d ASCII characters, with no space, user or fragment.", maxURL)
	case u.Scheme == "http" && !loopback.Is(u):
		return Refuse(InvalidRedirectURI, "A redirect URI may use http only on localhost, 127.0.0.1 or [::1]. Use https.")
	case slices.Contains(browserSchemes, u.Scheme):
		return Refuse(InvalidRedirectURI, "A redirect URI cannot have the scheme %s.", u.Scheme)
	}
	return nil
}

// Redirect returns where to send the answer, if the client registered it. A client with one redirect URI may leave it out.
func (m *Metadata) Redirect(asked string) (*url.URL, bool) {
	if asked == "" && len(m.RedirectURIs) == 1 {
		asked = m.RedirectURIs[0]
	}
	u, ok := parseURL(asked)
	return u, ok && slices.ContainsFunc(m.RedirectURIs, func(registered string) bool { return anyPort(registered) == anyPort(asked) })
}

// anyPort takes the port out of a loopback URI, where an app listens on whichever is free (RFC 8252).
func anyPort(uri string) string {
	u, ok := parseURL(uri)
	if !ok || u.Scheme != "http" || !loopback.Is(u) || u.Port() == "" {
		return uri
	}
	return strings.Replace(uri, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
}
