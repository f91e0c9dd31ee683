package dispatch

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"countersign/internal/upstream"
)

// discover fills in where an upstream is signed in to, and registers a client unless one was given.
func (d *Dispatcher) discover(ctx context.Context, s *upstream.Secret) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client := d.cappedClient()
	resource, err := findResource(ctx, client, s)
	if err != nil {
		return signInFailed("The upstream could not be asked how to sign in. %s", explainNetwork(err))
	}
	server, err := auth.GetAuthServerMetadata(ctx, resource.AuthorizationServers[0], client)
	switch {
	case err != nil || server == nil || server.AuthorizationEndpoint == "" || server.TokenEndpoint == "":
		return signInFailed("The upstream names no authorisation server with usable metadata. If it takes an API key, add it with headers instead.")
	case !slices.Contains(server.CodeChallengeMethodsSupported, "S256"):
		return signInFailed("The upstream's authorisation server does not offer PKCE with S256, which Countersign requires.")
	}
	c, methods := &s.Client, server.TokenEndpointAuthMethodsSupported
	c.Issuer, c.NamesIssuer, c.Resource = server.Issuer, server.AuthorizationResponseIssParameterSupported, resource.Resource
	c.AuthURL, c.TokenURL = server.AuthorizationEndpoint, server.TokenEndpoint
	c.SecretInBody = slices.Contains(methods, "client_secret_post") && !slices.Contains(methods, "client_secret_basic")
	if c.Scope == "" && len(resource.ScopesSupported) > 0 {
		if slices.Contains(server.ScopesSupported, "offline_access") && !slices.Contains(resource.ScopesSupported, "offline_access") {
			resource.ScopesSupported = append(resource.ScopesSupported, "offline_access")
		}
		c.Scope = strings.Join(resource.ScopesSupported, " ")
	}
	if c.ID != "" {
		return nil
	}
	return d.register(ctx, client, server, c)
}

func (d *Dispatcher) register(ctx context.Context, client *http.Client, server *oauthex.AuthServerMeta, c *upstream.Client) error {
	metadata := &oauthex.ClientRegistrationMetadata{
		ClientName: "Countersign", RedirectURIs: []string{d.BaseURL + CallbackPath}, Scope: c.Scope,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
	if slices.Contains(server.TokenEndpointAuthMethodsSupported, "none") {
		metadata.TokenEndpointAuthMethod = "none"
	}
	registered, err := oauthex.RegisterClient(ctx, server.RegistrationEndpoint, metadata, client)
	if err != nil {
		return signInFailed("The upstream does not let Countersign register itself. Register a client there with the redirect address %s, "+
			"then replace the credential with its ID and secret.", d.BaseURL+CallbackPath)
	}
	c.ID, c.Secret = registered.ClientID, registered.ClientSecret
	if method := registered.TokenEndpointAuthMethod; method != "" {
		c.SecretInBody = method == "client_secret_post"
	}
	return nil
}

// findResource reads the upstream's RFC 9728 metadata. One that has none is its own authorisation server.
func findResource(ctx context.Context, client *http.Client, s *upstream.Secret) (*oauthex.ProtectedResourceMetadata, error) {
	challenge, err := challengeOf(ctx, client, s)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(s.URL)
	if err != nil {
		return nil, err
	}
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin, path := address.Scheme+"://"+address.Host, address.EscapedPath()
	found := &oauthex.ProtectedResourceMetadata{Resource: origin + path, AuthorizationServers: []string{origin}}
search:
	for _, place := range []string{cmp.Or(challenge["resource_metadata"], origin+wellKnown+path), origin + wellKnown} {
		for _, resource := range slices.Compact([]string{origin + path, origin + strings.TrimSuffix(path, "/"), origin, origin + "/"}) {
			if metadata, err := oauthex.GetProtectedResourceMetadata(ctx, place, resource, client); err == nil && len(metadata.AuthorizationServers) > 0 {
				found = metadata
				break search
			}
		}
	}
	if scopes := strings.Fields(challenge["scope"]); len(scopes) > 0 {
		found.ScopesSupported = scopes
	}
	return found, nil
}

// challengeOf returns the parameters with which the upstream asks for a bearer token.
func challengeOf(ctx context.Context, client *http.Client, s *upstream.Secret) (map[string]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // a malformed one is as good as none
	for _, challenge := range challenges {
		if strings.EqualFold(challenge.Scheme, "bearer") {
			return challenge.Params, nil
		}
	}
	return map[string]string{}, nil
}
