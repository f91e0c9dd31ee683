package oauth

import (
	"github.com/go-jose/go-jose/v4"
	"github.com/labstack/echo/v4"

	"countersign/internal/authority"
	"countersign/internal/grant"
	"countersign/internal/loopback"
	"countersign/internal/policy"
)

// resourceMetadata is RFC 9728's document.
type resourceMetadata struct {
	Resource      string         `json:"resource"`
	Name          string         `json:"resource_name"`
	Servers       []string       `json:"authorization_servers"`
	Scopes        []policy.Scope `json:"scopes_supported"`
	BearerMethods []string       `json:"bearer_methods_supported"`
}

func (d *Door) resourceMetadata(c echo.Context) (resourceMetadata, error) {
	return resourceMetadata{
		Resource: loopback.AsAsked(d.BaseURL, c.Request().Host) + "/mcp", Name: "Countersign",
		Servers: []string{d.BaseURL}, Scopes: policy.Scopes, BearerMethods: []string{"header"},
	}, nil
}

// serverMetadata is RFC 8414's document.
type serverMetadata struct {
	Issuer            string                    `json:"issuer"`
	Authorize         string                    `json:"authorization_endpoint"`
	Token             string                    `json:"token_endpoint"`
	Register          string                    `json:"registration_endpoint"`
	Revoke            string                    `json:"revocation_endpoint"`
	Device            string                    `json:"device_authorization_endpoint"`
	Scopes            []policy.Scope            `json:"scopes_supported"`
	ResponseTypes     []string                  `json:"response_types_supported"`
	ResponseModes     []string                  `json:"response_modes_supported"`
	GrantTypes        []grant.Type              `json:"grant_types_supported"`
	ChallengeMethods  []string                  `json:"code_challenge_methods_supported"`
	TokenAuth         []grant.AuthMethod        `json:"token_endpoint_auth_methods_supported"`
	TokenAlgorithms   []jose.SignatureAlgorithm `json:"token_endpoint_auth_signing_alg_values_supported"`
	RevokeAuth        []grant.AuthMethod        `json:"revocation_endpoint_auth_methods_supported"`
	RevokeAlgorithms  []jose.SignatureAlgorithm `json:"revocation_endpoint_auth_signing_alg_values_supported"`
	SendsIssuer       bool                      `json:"authorization_response_iss_parameter_supported"`
	TakesURLsAsClient bool                      `json:"client_id_metadata_document_supported"`
}

func (d *Door) serverMetadata(echo.Context) (serverMetadata, error) {
	base := d.BaseURL
	return serverMetadata{
		Issuer: base, Authorize: base + authorizePath, Token: base + tokenPath,
		Register: base + registerPath, Revoke: base + revokePath, Device: base + devicePath,
		Scopes: policy.Scopes, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: grant.Types, ChallengeMethods: []string{"S256"},
		TokenAuth: grant.AuthMethods, TokenAlgorithms: authority.SigningAlgorithms,
		RevokeAuth: grant.AuthMethods, RevokeAlgorithms: authority.SigningAlgorithms,
		SendsIssuer: true, TakesURLsAsClient: true,
	}, nil
}
