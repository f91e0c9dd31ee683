package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/internal/channel"
	"countersign/internal/mail"
	"countersign/internal/proposal"
)

const (
	attemptTimeout = 15 * time.Second
	// A turn starts no attempt after this long, so that channels share the workers.
	turnLength = 20 * time.Second
	maxResult  = 300 // characters
)

var errGone = errors.New("the endpoint answered 410 Gone")

// takeTurn sends what is due until an attempt fails.
func (n *Notifier) takeTurn(ctx context.Context, turn channel.Turn) (err error) {
	for more, end := true, time.Now().Add(turnLength); more && err == nil && ctx.Err() == nil && time.Now().Before(end); {
		more, err = n.sendNext(ctx, turn)
	}
	return errors.Join(err, n.exec(context.WithoutCancel(ctx), turn.QueueEnd))
}

func (n *Notifier) sendNext(ctx context.Context, turn channel.Turn) (more bool, err error) {
	// Stopping the server cuts the attempt short, but not the keeping of its result.
	keep := context.WithoutCancel(ctx)
	var m message
	err = n.exec(keep, func(b *pgx.Batch) {
		turn.QueueNext(b, &m.delivery)
		channel.QueueGet(b, turn.Org, turn.Channel, &m.to)
	})
	if err != nil || m.delivery == nil || m.to == nil {
		return false, err
	}
	d := m.delivery
	if m.to.Takes(d.Topic) && d.Topic != channel.Test {
		if err := n.exec(keep, m.queueRead); err != nil {
			return false, err
		}
	}
	if m.count == 0 && d.Topic != channel.Test {
		return true, n.exec(keep, func(b *pgx.Batch) { channel.QueueDrop(b, d) })
	}
	n.attempt(ctx, &m)
	return d.State == channel.Delivered, n.exec(keep, func(b *pgx.Batch) { channel.QueueFinish(b, d) })
}

// queueRead reads what the channel may be told now. People hear only of Requests that still wait.
func (m *message) queueRead(b *pgx.Batch) {
	filter := proposal.Filter{Agent: m.to.Agent, Limit: maxListed}
	if m.to.Kind != channel.Webhook {
		filter.State = proposal.Pending
	}
	proposal.QueueSpan(b, m.to.Audience(), filter, proposal.Span{First: m.delivery.First, Last: m.delivery.Last}, &m.listed, &m.count)
}

// attempt sends the message, and sets its delivery's state and result.
func (n *Notifier) attempt(ctx context.Context, m *message) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	d := m.delivery
	err := n.send(ctx, m)
	switch {
	case err == nil:
		d.State, d.Result = channel.Delivered, "accepted"
		return
	case errors.Is(err, errGone), d.Topic == channel.Test:
		d.State = channel.Failed
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // its own text holds the address, which is a secret
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v", attemptTimeout)
	} else if errors.Is(err, context.Canceled) {
		err = errors.New("cut short by a restart")
	}
	d.Result = oneLine(err.Error(), maxResult)
}

func (n *Notifier) send(ctx context.Context, m *message) error {
	if m.to.Kind == channel.Mail {
		if !n.SendsMail() {
			return errors.New("this server has no SMTP server; the operator can name one with --smtp-host")
		}
		return n.config.Mail.Send(ctx, mail.Message{To: m.to.Email, Subject: m.headline(), Body: n.mailBody(m), ID: m.delivery.ID.String()})
	}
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
