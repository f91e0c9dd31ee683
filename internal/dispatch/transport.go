package dispatch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"countersign/internal/upstream"
)

// traffic is what the HTTP requests of one MCP request met. The SDK's errors do not tell.
type traffic struct {
	// delivered counts the POSTs that the upstream may have acted on.
	delivered atomic.Int32
	status    atomic.Int64 // of the last POST
	tooLarge  atomic.Bool
}

type trafficKey struct{}

func watched(ctx context.Context) (context.Context, *traffic) {
	seen := new(traffic)
	return context.WithValue(ctx, trafficKey{}, seen), seen
}

// RoundTrip sends a request with the upstream's credential, and renews an OAuth token that it turns down.
func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.upstream.Auth != upstream.ByOAuth {
		return l.exchange(request, request.Body, "")
	}
	token, err := l.accessToken(request.Context(), "")
	if err != nil {
		return nil, err
	}
	response, err := l.exchange(request, request.Body, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized || request.GetBody == nil {
		return response, err
	}
	_ = response.Body.Close() // it is not read
	if token, err = l.accessToken(request.Context(), token); err != nil {
		return nil, err
	}
	body, err := request.GetBody()
	if err != nil {
		return nil, err
	}
	return l.exchange(request, body, token)
}

func (l *link) exchange(original *http.Request, body io.ReadCloser, token string) (*http.Response, error) {
	seen, ok := original.Context().Value(trafficKey{}).(*traffic)
	if !ok || original.Method != http.MethodPost {
		seen = new(traffic)
	}
	var connected atomic.Bool
	request := original.Clone(httptrace.WithClientTrace(original.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, // net/http starts over only if it has written nothing
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	request.Body = body
	for name, value := range l.secret.Headers {
		request.Header.Set(name, value)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	seen.delivered.Add(1)
	seen.status.Store(0)
	response, err := l.client.Transport.RoundTrip(request)
	if err != nil && !connected.Load() || err == nil && turnedAway(response.StatusCode) {
		seen.delivered.Add(-1)
	}
	if err != nil {
		return nil, err
	}
	seen.status.Store(int64(response.StatusCode))
	response.Body = &cappedBody{ReadCloser: response.Body, left: maxAnswer, seen: seen}
	return response, nil
}

// turnedAway reports a status that means the request was not acted on. A proxy may give up with 408 or 499 on one that was.
func turnedAway(status int) bool {
	return status >= http.StatusBadRequest && status <= http.StatusUnavailableForLegalReasons && status != http.StatusRequestTimeout
}

var errTooLarge = errors.New("the answer is too large")

type cappedBody struct {
	io.ReadCloser
	left int
	seen *traffic
}

func (c *cappedBody) Read(p []byte) (n int, err error) {
	if c.left >= 0 {
		n, err = c.ReadCloser.Read(p)
	}
	if c.left -= n; c.left < 0 {
		c.seen.tooLarge.Store(true)
		return 0, errTooLarge
	}
	return n, err
}

// cappedClient is for a few calls to an authorisation server.
func (d *Dispatcher) cappedClient() *http.Client {
	client := d.Outbound.Client()
	client.Transport = capped{client.Transport}
	return client
}

type capped struct{ http.RoundTripper }

func (c capped) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = &cappedBody{ReadCloser: response.Body, left: maxAnswer, seen: new(traffic)}
	}
	return response, err
}
