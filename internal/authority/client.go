package authority

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/grant"
	"countersign/internal/outbound"
	"countersign/internal/ratelimit"
)

const fetchTimeout = 5 * time.Second

// Registration is the answer to a client that registers (RFC 7591).
type Registration struct {
	ID              string `json:"client_id"`
	IssuedAt        int64  `json:"client_id_issued_at"`
	Secret          string `json:"client_secret,omitempty"`
	SecretExpiresAt *int   `json:"client_secret_expires_at,omitzero"` // 0 is never
	grant.Metadata
}

// Register stores a new client. Anyone may register: a client can do nothing until a person allows it.
func (a *Authority) Register(ctx context.Context, source netip.Addr, body io.Reader) (Registration, error) {
	r := Registration{ID: rand.Text(), IssuedAt: time.Now().Unix()}
	if err := readDocument(body, &r.Metadata); err != nil {
		return r, grant.Refuse(grant.InvalidMetadata, "The request %v.", err)
	}
	if err := r.Settle(); err != nil {
		return r, err
	}
	if err := a.count(ctx, registrations, ratelimit.Source(source)); err != nil {
		return r, err
	}
	client := &grant.Client{ID: r.ID, Metadata: r.Metadata}
	if r.UsesSecret() {
		r.Secret, r.SecretExpiresAt = rand.Text()+rand.Text(), new(0)
		client.SecretHash = access.HashToken(r.Secret)
	}
	return r, a.send(ctx, func(b *pgx.Batch) { grant.QueueStoreClient(b, client) })
}

// Client finds the client that is asking for consent. If its id is a URL, that is where its metadata is.
func (a *Authority) Client(ctx context.Context, source netip.Addr, clientID string) (*grant.Client, error) {
	client, err := a.storedClient(ctx, clientID)
	switch {
	case err != nil:
		return nil, err
	case grant.IsDocumentURL(clientID) && (client == nil || !client.Fresh):
		return a.fetchClient(ctx, source, clientID)
	case client == nil:
		return nil, grant.Refuse(grant.InvalidClient, "This client is not registered here. Remove Countersign from the client and add it again.")
	}
	return client, nil
}

func (a *Authority) storedClient(ctx context.Context, clientID string) (client *grant.Client, err error) {
	if change.CheckText("client_id", clientID, grant.MaxMetadata) == nil {
		err = a.send(ctx, func(b *pgx.Batch) { grant.QueueClient(b, clientID, &client) })
	}
	return client, err
}

func (a *Authority) fetchClient(ctx context.Context, source netip.Addr, address string) (*grant.Client, error) {
	if err := a.count(ctx, documentReads, ratelimit.Source(source)); err != nil {
		return nil, err
	}
	var document struct {
		ID string `json:"client_id"`
		grant.Metadata
	}
	err := fetch(ctx, a.config.Outbound, address, &document)
	if u, _ := url.Parse(address); document.Name == "" {
		document.Name = u.Hostname()
	}
	switch {
	case err != nil:
		return nil, grant.Refuse(grant.InvalidClient, "The client's document at %s %v.", address, err)
	case document.ID != address:
		return nil, grant.Refuse(grant.InvalidClient, "The client's document at %s must have that address as its client_id.", address)
	}
	if err := document.Settle(); err != nil {
		return nil, err
	}
	if document.UsesSecret() {
		return nil, grant.Refuse(grant.InvalidClient, "The client's document at %s is public, so it cannot use a client secret.", address)
	}
	client := &grant.Client{ID: address, Metadata: document.Metadata}
	return client, a.send(ctx, func(b *pgx.Batch) { grant.QueueStoreClient(b, client) })
}

// fetch reads a small JSON document. Its errors complete a sentence about the document, and tell nothing of the network.
func fetch[T any](ctx context.Context, client *http.Client, address string, into *T) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("has no usable address")
	}
	request.Header.Set("Accept", "application/json")
	response, err := client.Do(request)
	switch {
	case errors.Is(err, outbound.ErrPrivate):
		return fmt.Errorf("was not fetched: %w", outbound.ErrPrivate)
	case err != nil:
		return fmt.Errorf("could not be fetched over https within %v", fetchTimeout)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("answered with status %d", response.StatusCode)
	}
	return readDocument(response.Body, into)
}

func readDocument[T any](body io.Reader, into *T) error {
	data, err := io.ReadAll(io.LimitReader(body, grant.MaxMetadata+1))
	switch {
	case err != nil:
		return errors.New("could not be read to its end")
	case len(data) > grant.MaxMetadata:
		return fmt.Errorf("is larger than the limit of %d bytes", grant.MaxMetadata)
	}
	err = json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		return fmt.Errorf("has a value of the wrong type at %s", wrong.JSONPointer)
	}
	if err != nil {
		return errors.New("is not a JSON object")
	}
	return nil
}
