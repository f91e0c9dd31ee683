package views

import (
	"strings"

	"countersign/internal/channel"
	"countersign/internal/id"
)

// NotificationSettings is the Notifications tab.
type NotificationSettings struct {
	Org         id.Org
	Own         *channel.Channel // the reader's mail
	SendsMail   bool
	Form        Form
	Channels    []channel.Channel
	Deliveries  []channel.Delivery
	After, Next channel.DeliveryID
}

func notificationsURL(org id.Org, segments ...string) string {
	return OrgURL(org, append([]string{"settings", "notifications"}, segments...)...)
}

func (s NotificationSettings) pager() (first, next string) {
	if !s.After.IsZero() {
		first = notificationsURL(s.Org) + "#deliveries"
	}
	if !s.Next.IsZero() {
		next = notificationsURL(s.Org) + "?after=" + s.Next.String() + "#deliveries"
	}
	return first, next
}

var mailChoices = []Option{
	{Value: string(channel.WantsAll), Label: "New Requests and reminders", Sentence: "Requests that come close together make one message."},
	{Value: string(channel.WantsReminders), Label: "Reminders only", Sentence: "Only when Requests have waited a long time."},
	{Value: string(channel.WantsNone), Label: "None", Sentence: "No mail about this org's Requests."},
}

var channelKinds = []Option{
	{Value: string(channel.Slack), Label: "Slack", Sentence: "Tells people of new and old Requests, through Slack's incoming webhooks or anything that takes the same."},
	{Value: string(channel.Webhook), Label: "Signed webhook", Sentence: "Tells an app of each proposal made and decided, signed as Standard Webhooks describes."},
}

func channelKindLabel(kind channel.Kind) string {
	if kind == channel.Slack {
		return channelKinds[0].Label
	}
	return channelKinds[1].Label
}

func deliveryTopicLabel(topic channel.Topic) string {
	switch topic {
	case channel.Requests:
		return "New Requests"
	case channel.Reminder:
		return "Reminder"
	case channel.Test:
		return "Test"
	default:
		return "Proposal " + strings.TrimPrefix(string(topic), "proposal.")
	}
}
