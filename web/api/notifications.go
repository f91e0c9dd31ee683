package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/channel"
	"countersign/internal/notify"
	"countersign/internal/wire"
)

// MountNotifications adds the calls about channels, deliveries and a member's own mail. They take a personal token.
func (a *API) MountNotifications(notifier *notify.Notifier) {
	n := notificationCalls{notifier}
	route(a, op{pattern: "GET /api/channels", id: "list-channels", summary: "List the org's Slack and signed webhooks"}, n.channels)
	route(a, op{pattern: "POST /api/channels", id: "add-channel", summary: "Add a channel; its secret is shown once", status: http.StatusCreated}, n.add)
	route(a, op{pattern: "DELETE /api/channels/{id}", id: "remove-channel", summary: "Remove a channel, and list the rest"}, n.remove)
	route(a, op{pattern: "POST /api/channels/{id}/test", id: "test-channel", summary: "Send a test now, and say how it went"}, n.test)
	route(a, op{pattern: "GET /api/deliveries", id: "list-deliveries", summary: "List deliveries, newest first"}, n.deliveries)
	route(a, op{pattern: "POST /api/deliveries/{id}/retry", id: "retry-delivery", summary: "Try a delivery again now"}, n.retry)
	route(a, op{pattern: "GET /api/notifications", id: "read-mail-choice", summary: "Read which mail you get"}, n.mail)
	route(a, op{pattern: "PATCH /api/notifications", id: "choose-mail", summary: "Choose which mail you get"}, n.chooseMail)
	route(a, op{pattern: "POST /api/notifications/test", id: "test-mail", summary: "Send yourself a test mail, and say how it went"}, n.testMail)
}

type notificationCalls struct{ notifier *notify.Notifier }

type notificationInput struct{ Call }

type notificationIDInput struct {
	Call
	ID string `path:"id"`
}

func (n notificationCalls) channels(ctx context.Context, in *notificationInput) (list wire.List[channel.Channel], err error) {
	list.Items, err = n.notifier.Channels(ctx, in.credential)
	return list, err
}

type addChannelInput struct {
	Call
	Sends[channel.New]
}

func (n notificationCalls) add(ctx context.Context, in *addChannelInput) (notify.Added, error) {
	return n.notifier.Add(ctx, in.credential, in.sent)
}

func (n notificationCalls) remove(ctx context.Context, in *notificationIDInput) (list wire.List[channel.Channel], err error) {
	channelID, err := pathID[channel.ID]("channel", in.ID)
	if err == nil {
		err = n.notifier.Remove(ctx, in.credential, channelID)
	}
	if err != nil {
		return list, err
	}
	return n.channels(ctx, &notificationInput{in.Call})
}

func (n notificationCalls) test(ctx context.Context, in *notificationIDInput) (channel.Delivery, error) {
	channelID, err := pathID[channel.ID]("channel", in.ID)
	if err != nil {
		return channel.Delivery{}, err
	}
	return n.notifier.Test(ctx, in.credential, channelID)
}

type listDeliveriesInput struct {
	Call
	Paging
	Channel string `query:"channel_id"`
}

func (n notificationCalls) deliveries(ctx context.Context, in *listDeliveriesInput) (list wire.List[channel.Delivery], err error) {
	after, afterErr := queryID[channel.DeliveryID]("after", in.After)
	channelID, channelErr := queryID[channel.ID]("channel_id", in.Channel)
	page, next, err := n.notifier.Deliveries(ctx, in.credential, channel.LogFilter{Channel: channelID, After: after, Limit: in.Limit})
	return wire.List[channel.Delivery]{Items: page, Next: next.String()}, cmp.Or(err, afterErr, channelErr)
}

func (n notificationCalls) retry(ctx context.Context, in *notificationIDInput) (channel.Delivery, error) {
	delivery, err := pathID[channel.DeliveryID]("delivery", in.ID)
	if err != nil {
		return channel.Delivery{}, err
	}
	return n.notifier.Retry(ctx, in.credential, delivery)
}

type mailChoice struct {
	Mail channel.Wants `json:"mail" enum:"all,reminders,none"`
}

type mailSettings struct {
	Mail      channel.Wants `json:"mail" enum:"all,reminders,none"`
	Address   string        `json:"address"`
	Confirmed bool          `json:"confirmed" doc:"An unconfirmed address gets no notifications. Confirm it in the console, under Account."`
	Available bool          `json:"available" doc:"Whether the operator has set up mail."`
}

func (n notificationCalls) mail(ctx context.Context, in *notificationInput) (mailSettings, error) {
	own, err := n.notifier.OwnMail(ctx, in.credential)
	if err != nil {
		return mailSettings{}, err
	}
	return mailSettings{Mail: own.Wants, Address: own.Email, Confirmed: !own.Unconfirmed, Available: n.notifier.SendsMail()}, nil
}

type chooseMailInput struct {
	Call
	Sends[mailChoice]
}

func (n notificationCalls) chooseMail(ctx context.Context, in *chooseMailInput) (mailSettings, error) {
	if err := n.notifier.ChooseMail(ctx, in.credential, in.sent.Mail); err != nil {
		return mailSettings{}, err
	}
	return n.mail(ctx, &notificationInput{in.Call})
}

func (n notificationCalls) testMail(ctx context.Context, in *notificationInput) (channel.Delivery, error) {
	return n.notifier.TestMail(ctx, in.credential)
}
