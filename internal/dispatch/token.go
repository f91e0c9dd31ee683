package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"countersign/internal/pause"
	"countersign/internal/upstream"
)

const (
	tokenTimeout = 10 * time.Second
	expiryMargin = 10 * time.Second
)

// tokenContext is for a call to a token endpoint. It outlasts its request: an answer that is dropped may hold the only good token.
func (d *Dispatcher) tokenContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, d.cappedClient()), tokenTimeout)
}

func tokenOf(t *oauth2.Token) upstream.Token {
	return upstream.Token{Access: t.AccessToken, Refresh: t.RefreshToken, Expiry: t.Expiry}
}

func usable(t *upstream.Token, turnedDown string) bool {
	return t.Access != "" && t.Access != turnedDown && (t.Expiry.IsZero() || t.Refresh == "" || time.Until(t.Expiry) > expiryMargin)
}

func explainToken(err error) problem {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return problem(fmt.Sprintf("Its authorisation server answered HTTP %d %.60q.", answer.Response.StatusCode, answer.ErrorCode))
	}
	return "Its authorisation server gave no token. " + explainNetwork(err)
}

// accessToken returns a token other than the one that was turned down. A refresh token may work only once,
// so one server at a time renews it, and the others wait for what it stores.
func (l *link) accessToken(ctx context.Context, turnedDown string) (string, error) {
	if token := l.token.Load(); usable(token, turnedDown) {
		return token.Access, nil
	}
	release, err := take(ctx, l.renewing)
	if err != nil {
		return "", err
	}
	defer release()
	for {
		if settled, err := l.loadOrRenew(ctx, turnedDown); settled || err != nil {
			return l.token.Load().Access, err
		}
		if err := pause.For(ctx, pollInterval); err != nil {
			return "", err
		}
	}
}

func (l *link) loadOrRenew(ctx context.Context, turnedDown string) (settled bool, err error) {
	var u *upstream.Upstream
	if err := l.d.store(ctx, func(b *pgx.Batch) { upstream.QueueGet(b, l.upstream.Org, l.upstream.ID, &u) }); err != nil || u == nil {
		return false, problem("Its credential could not be read.")
	}
	s, err := u.Open(l.d.Key)
	switch {
	case err != nil:
		return false, err
	case usable(&s.Token, turnedDown):
		l.token.Store(&s.Token)
		return true, nil
	case s.Token.Refresh == "":
		return false, errSignIn
	}
	var won bool
	if err := l.d.store(ctx, func(b *pgx.Batch) { upstream.QueueBeginRefresh(b, u, 2*tokenTimeout, &won) }); err != nil || !won {
		return false, err
	}
	err = l.d.renew(ctx, s)
	l.token.Store(&s.Token)
	l.d.keep(ctx, "store an upstream's token", func(b *pgx.Batch) { upstream.QueueEndRefresh(b, u, u.Seal(l.d.Key, s)) })
	return true, err
}

// renew replaces the secret's token, or empties it if the grant has ended.
func (d *Dispatcher) renew(ctx context.Context, s *upstream.Secret) error {
	ctx, cancel := d.tokenContext(ctx)
	defer cancel()
	// TokenSource cannot name the resource, which MCP requires in every token request.
	config := d.oauthConfig(&s.Client)
	client := clientcredentials.Config{
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, TokenURL: config.Endpoint.TokenURL, AuthStyle: config.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.Token.Refresh}, "resource": {s.Client.Resource}},
	}
	token, err := client.Token(ctx)
	answer, _ := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		token.RefreshToken = cmp.Or(token.RefreshToken, s.Token.Refresh)
		s.Token = tokenOf(token)
		return nil
	case answer != nil && (answer.ErrorCode == "invalid_grant" || answer.Response.StatusCode == http.StatusUnauthorized):
		s.Token = upstream.Token{}
		return errSignIn
	}
	return explainToken(err)
}
