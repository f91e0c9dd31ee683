package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/channel"
	"countersign/internal/proposal"
)

const (
	attemptTimeout = 15 * time.Second
	// A turn starts no attempt after this long, so that channels share the workers.
	turnLength = 20 * time.Second
	maxResult  = 300 // characters
)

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
	send := n.sendWebhook
	if m.to.Kind == channel.Mail {
		send = n.sendMail
	}
	err := send(ctx, m)
	switch {
	case err == nil:
		d.State, d.Result = channel.Delivered, "accepted"
		return
	case errors.Is(err, errGone), errors.Is(err, errUnconfirmed), d.Topic == channel.Test:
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
