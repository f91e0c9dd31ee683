// Package bridge connects an MCP client on this computer to a server: it gets the agent's credential, and relays stdio.
package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/go-json-experiment/json"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/policy"
	"countersign/internal/status"
)

// Bridge calls a server as one agent.
type Bridge struct {
	Source Source
	// Posting is the choice that goes with every call, or empty for none.
	Posting policy.Choice
}

// Status reads what holds. It fails if the token is not an agent's, or is a key, which would ignore the posting choice.
func (b *Bridge) Status(ctx context.Context) (s status.Status, err error) {
	response, err := b.do(ctx, http.MethodGet, "/api/status", nil, nil)
	if err != nil {
		return s, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return s, err
	case response.StatusCode != http.StatusOK || json.Unmarshal(body, &s) != nil:
		return s, client.Problem(response, body)
	case s.Agent.IsZero():
		return s, errors.New("a personal token acts as you, so it is never given to an agent; use a key, or run countersign connect")
	case s.Kind == change.Key && (b.Posting == policy.ChoseAutopilot || b.Posting == policy.ChoseReview && s.PostingMode != policy.PostingReview):
		return s, fmt.Errorf("a key cannot choose %s: its posting mode is fixed when it is issued, and this one meets %s; "+
			"leave the choice out, or run countersign connect for a connection that can choose", b.Posting, s.PostingMode)
	}
	return s, nil
}

// do makes a call, and makes it again if the token was refused and there is a newer one. A refused call has done nothing.
func (b *Bridge) do(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	for rejected := ""; ; {
		server, err := b.Source(ctx, rejected)
		if err != nil {
			return nil, err
		}
		request, err := http.NewRequestWithContext(ctx, method, server.URL+path, bytes.NewReader(body))
		if err != nil {
			return nil, fmt.Errorf("server URL: %w", err)
		}
		maps.Copy(request.Header, header)
		request.Header.Set("Authorization", "Bearer "+server.Token)
		if b.Posting != "" {
			request.Header.Set("X-Agent-Posting", string(b.Posting))
		}
		response, err := server.HTTP.Do(request)
		if err != nil {
			return nil, fmt.Errorf("cannot reach the server: %w", err)
		}
		if response.StatusCode != http.StatusUnauthorized || rejected != "" {
			return response, nil
		}
		response.Body.Close()
		rejected = server.Token
	}
}
