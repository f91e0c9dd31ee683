package notify

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/channel"
	"countersign/internal/fault"
)

// Test sends a test to one of the org's channels at once, and returns how it went.
func (n *Notifier) Test(ctx context.Context, credential access.Credential, channelID channel.ID) (channel.Delivery, error) {
	var to *channel.Channel
	_, err := n.read(ctx, credential, change.Admin, func(b *pgx.Batch) { channel.QueueGet(b, credential.Org, channelID, &to) })
	if err != nil || to == nil || to.Kind == channel.Mail {
		return channel.Delivery{}, cmp.Or[error](err, fault.NotFound("channel"))
	}
	return n.test(ctx, to)
}

// TestMail is Test for the caller's own mail.
func (n *Notifier) TestMail(ctx context.Context, credential access.Credential) (channel.Delivery, error) {
	to, err := n.OwnMail(ctx, credential)
	if err != nil {
		return channel.Delivery{}, err
	}
	return n.test(ctx, to)
}

func (n *Notifier) test(ctx context.Context, to *channel.Channel) (channel.Delivery, error) {
	ctx = context.WithoutCancel(ctx)
	d := channel.NewTest(to)
	n.attempt(ctx, &message{to: to, delivery: &d})
	return d, n.exec(ctx, func(b *pgx.Batch) { channel.QueueLogTest(b, to.Org.ID, &d) })
}

// Deliveries returns one page of the log, and where the next page starts if there is one.
func (n *Notifier) Deliveries(ctx context.Context, credential access.Credential, filter channel.LogFilter) (
	page []channel.Delivery, next channel.DeliveryID, err error,
) {
	view, err := n.read(ctx, credential, change.Viewer, nil)
	if err != nil {
		return nil, next, err
	}
	size := filter.Limit
	filter.Limit++
	err = n.config.Reader.Send(ctx, view, func(b *pgx.Batch) { channel.QueueLog(b, &view.Caller, filter, &page) })
	if len(page) > size {
		page, next = page[:size], page[size-1].ID
	}
	return page, next, err
}

// Retry has a delivery that did not get through tried again now.
func (n *Notifier) Retry(ctx context.Context, credential access.Credential, delivery channel.DeliveryID) (channel.Delivery, error) {
	var retried *channel.Delivery
	view, err := n.read(ctx, credential, change.Admin, nil)
	if err == nil {
		err = n.config.Reader.Send(ctx, view, func(b *pgx.Batch) { channel.QueueRetry(b, credential.Org, delivery, &retried) })
	}
	if err != nil || retried == nil {
		return channel.Delivery{}, cmp.Or[error](err, fault.NotFound("delivery still to be made"))
	}
	return *retried, nil
}
