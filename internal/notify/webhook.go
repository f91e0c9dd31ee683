package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/internal/channel"
)

var errGone = errors.New("the endpoint answered 410 Gone")

func (n *Notifier) sendWebhook(ctx context.Context, m *message) error {
	var endpoint channel.Endpoint
	opened, err := n.config.Key.Open(m.to.ID.String(), m.to.Sealed)
	if err == nil {
		err = json.Unmarshal(opened, &endpoint)
	}
	if err != nil {
		return err
	}
	if m.to.Kind == channel.Slack {
		return n.post(ctx, endpoint.URL, http.Header{}, n.slackBody(m))
	}
	body := n.eventBody(m)
	header, err := sign(endpoint.Secret, m.delivery.ID.String(), body)
	if err != nil {
		return err
	}
	return n.post(ctx, endpoint.URL, header, body)
}

func sign(secret, messageID string, body []byte) (http.Header, error) {
	signer, err := webhooks.NewWebhook(secret)
	if err != nil {
		return nil, err
	}
	now, header := time.Now(), http.Header{}
	signature, err := signer.Sign(messageID, now, body)
	header.Set(webhooks.HeaderWebhookID, messageID)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return header, err
}

// post keeps nothing of the answer but its status, so the log cannot be used to read another server.
func (n *Notifier) post(ctx context.Context, address string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "Countersign")
	response, err := n.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // only so that the connection can be used again
	switch status := response.StatusCode; {
	case status == http.StatusGone:
		return errGone
	case status < http.StatusOK || status >= http.StatusMultipleChoices:
		return fmt.Errorf("the endpoint answered %d %s", status, http.StatusText(status))
	}
	return nil
}
