// Package client calls the REST API, for the command line.
package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// Client calls one server with one token.
type Client struct {
	URL   string
	Token string
	HTTP  *http.Client
}

// New returns a Client for a URL with no slash at its end. It follows no redirect, so the token goes only where it was meant to.
func New(serverURL, token string) *Client {
	return &Client{
		URL: serverURL, Token: token,
		HTTP: &http.Client{
			Timeout:       5 * time.Minute,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Parallel returns a copy of the client that keeps a connection open for each of n calls at once.
func (c *Client) Parallel(n int) *Client {
	parallel, httpClient := *c, *c.HTTP
	if usual, ok := http.DefaultTransport.(*http.Transport); ok && httpClient.Transport == nil {
		transport := usual.Clone()
		transport.MaxIdleConnsPerHost, httpClient.Transport = n, transport
	}
	parallel.HTTP = &httpClient
	return &parallel
}

// None is the body of a call that has none.
type None struct{}

// Get reads a path under the server's URL, such as /api/status.
func Get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return Call[Out](ctx, c, http.MethodGet, path, None{})
}

// Call sends a JSON body and reads the JSON answer. A problem, a refusal included, comes back as a *fault.Error.
func Call[Out, In any](ctx context.Context, c *Client, method, path string, in In) (out Out, err error) {
	var body io.Reader
	if method != http.MethodGet {
		body = bytes.NewReader(change.Encode(in))
	}
	response, err := c.Do(ctx, method, path, body)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return out, nil
	}
	if err := json.UnmarshalRead(response.Body, &out); err != nil {
		return out, fmt.Errorf("%s did not answer as Countersign does: %w", c.URL, err)
	}
	return out, nil
}

// Do sends a request and returns a successful response, whose body the caller closes.
func (c *Client) Do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, fmt.Errorf("server URL: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: %w", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // without it, the status says enough
	return nil, Problem(response, answer)
}

// Problem words an answer that is not the one hoped for, from Countersign or from whatever stands in front of it.
func Problem(response *http.Response, body []byte) error {
	var problem struct {
		Code   fault.Code `json:"code"`
		Field  string     `json:"field"`
		Detail string     `json:"detail"`
	}
	if to := response.Header.Get("Location"); to != "" {
		problem.Detail = fmt.Sprintf("the server redirects to %q; give the address that it is really at", to)
	} else if json.Unmarshal(body, &problem) != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		problem.Detail = fmt.Sprintf("%s: %.300q", response.Status, bytes.TrimSpace(body))
	}
	asked := response.Request.URL
	return fault.New(response.StatusCode, problem.Code, "%s", cmp.Or(problem.Detail, asked.Scheme+"://"+asked.Host+" answered "+response.Status)).On(problem.Field)
}

// EscapePath writes a record's path for use in a URL.
func EscapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
