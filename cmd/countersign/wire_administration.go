package main

import (
	"fmt"

	"countersign/internal/account"
	"countersign/internal/invite"
	"countersign/web/console"
)

type administrationFlags struct {
	OIDCIssuer       string   `name:"oidc-issuer" env:"COUNTERSIGN_OIDC_ISSUER" group:"Single sign-on" placeholder:"URL" help:"The OpenID Connect provider. Register BASE_URL/sso/callback with it."`
	OIDCClientID     string   `name:"oidc-client-id" env:"COUNTERSIGN_OIDC_CLIENT_ID" group:"Single sign-on" placeholder:"ID" help:"This server's client id there."`
	OIDCClientSecret string   `name:"oidc-client-secret" env:"COUNTERSIGN_OIDC_CLIENT_SECRET" group:"Single sign-on" placeholder:"SECRET" help:"Its secret, if it has one. Prefer the environment variable."`
	OIDCName         string   `name:"oidc-name" env:"COUNTERSIGN_OIDC_NAME" group:"Single sign-on" help:"What the sign-in button calls the provider."`
	OIDCDomains      []string `name:"oidc-domains" env:"COUNTERSIGN_OIDC_DOMAINS" group:"Single sign-on" placeholder:"DOMAIN" help:"Email domains whose people get an account, in no org, without an invitation."`
}

func (a *app) wireAdministration() error {
	if err := a.wireSignIn(); err != nil {
		return err
	}
	invitations := invite.New(a.reader, a.gate, a.baseURL)
	a.api.MountRules()
	a.api.MountFolders()
	a.api.MountKinds()
	a.api.MountMembers()
	a.api.MountInvitations(invitations)

	a.console.MountRules()
	a.console.MountFolders()
	a.console.MountKinds()
	a.console.MountMembers(invitations)
	a.console.MountAccount(a.minter)
	a.console.MountJoin(invitations)
	return nil
}

// wireSignIn gives accounts the operator's mail server and provider, if there are any.
func (a *app) wireSignIn() error {
	sender, err := a.mailer()
	if err != nil {
		return err
	}
	if sender != nil {
		a.accounts.UseMail(account.Mail{Sender: sender, Background: a.background, BaseURL: a.baseURL, Log: a.log})
	}
	f := a.flags
	if f.OIDCIssuer == "" && f.OIDCClientID == "" {
		return nil
	}
	a.accounts.Provider, err = account.NewProvider(account.ProviderConfig{
		Name: f.OIDCName, Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret,
		RedirectURL: a.baseURL + console.SignOnCallback, Domains: f.OIDCDomains, Log: a.log,
	})
	if err != nil {
		return fmt.Errorf("--oidc-issuer and --oidc-client-id: %w", err)
	}
	return nil
}
