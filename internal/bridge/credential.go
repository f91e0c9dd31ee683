package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"countersign/internal/atomicfile"
	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/grant"
)

const refreshTimeout = 30 * time.Second

// Source gives the server and a token for it. rejected is a token that the server has just refused, if there is one.
type Source func(ctx context.Context, rejected string) (*client.Client, error)

// Fixed is the Source of a key.
func Fixed(server *client.Client) Source {
	return func(context.Context, string) (*client.Client, error) { return server, nil }
}

// Credential is an agent's OAuth connection to one server.
type Credential struct {
	URL     string    `json:"url"`
	Access  string    `json:"access_token"`
	Refresh string    `json:"refresh_token"`
	Expiry  time.Time `json:"expires_at"`
}

func credentialOf(serverURL string, token *oauth2.Token) Credential {
	return Credential{URL: serverURL, Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry}
}

// Save writes the credential where only this user can read it.
func (c Credential) Save(path string) error { return atomicfile.Write(path, change.Encode(c), 0o600) }

// Stored is the Source of a saved credential. Processes that share the file refresh it one at a time.
func Stored(path string) Source {
	return func(ctx context.Context, rejected string) (*client.Client, error) {
		directory, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, fmt.Errorf("%w; run countersign connect", err)
		}
		defer directory.Close()
		if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX); err != nil {
			return nil, fmt.Errorf("lock %s: %w", directory.Name(), err)
		}
		var c Credential
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &c)
		}
		if err != nil {
			return nil, fmt.Errorf("the credential in %s cannot be read; run countersign connect: %w", path, err)
		}
		if c.Access == rejected || time.Until(c.Expiry) < time.Minute {
			err = c.refresh(ctx, path)
		}
		return client.New(c.URL, c.Access), err
	}
}

// refresh outlives its caller: the server retires the old token whether or not anybody is left to save the new one.
func (c *Credential) refresh(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
	defer cancel()
	ctx, config := oauthConfig(ctx, c.URL)
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: c.Refresh}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == string(grant.InvalidGrant) {
		return errors.New("this connection was revoked; run countersign connect to make another")
	}
	if err != nil {
		return explain(c.URL, err)
	}
	*c = credentialOf(c.URL, token)
	return c.Save(path)
}

func oauthConfig(ctx context.Context, serverURL string) (context.Context, *oauth2.Config) {
	return context.WithValue(ctx, oauth2.HTTPClient, client.New(serverURL, "").HTTP), &oauth2.Config{
		ClientID: grant.CommandLine,
		Endpoint: oauth2.Endpoint{TokenURL: serverURL + "/oauth/token", DeviceAuthURL: serverURL + "/oauth/device", AuthStyle: oauth2.AuthStyleInParams},
	}
}

func explain(serverURL string, err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case !ok:
		return fmt.Errorf("cannot reach Countersign at %s: %w", serverURL, err)
	case refusal.ErrorDescription != "":
		return errors.New(refusal.ErrorDescription)
	}
	return client.Problem(refusal.Response, refusal.Body)
}
