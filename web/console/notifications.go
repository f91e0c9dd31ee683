package console

import (
	"context"
	"net/http"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/channel"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/notify"
	"countersign/views"
)

const deliveriesPerPage = 20

// MountNotifications adds the Settings tab for mail, channels and the delivery log.
func (c *Console) MountNotifications(notifier *notify.Notifier) {
	const tab = "/settings/notifications"
	p := notificationPages{notifier}
	c.org.GET(tab, opened(p.show))
	c.org.POST(tab+"/mail", p.chooseMail)
	c.org.POST(tab+"/mail/test", p.testMail)
	c.org.GET(tab+"/channels", opened(p.showForm))
	c.org.POST(tab+"/channels", p.add)
	c.org.POST(tab+"/channels/:id/test", p.test)
	c.org.POST(tab+"/channels/:id/remove", p.remove)
	c.org.POST(tab+"/deliveries/:id/retry", p.retry)
}

type notificationPages struct{ notifier *notify.Notifier }

func (notificationPages) done(v *visit, message string) error {
	return v.done(v.orgURL("settings", "notifications"), message)
}

// show takes the errors of a form that failed.
func (p notificationPages) show(v *visit, status int, failed views.Form) error {
	own, err := p.notifier.OwnMail(v.ctx(), v.credential())
	if err != nil {
		return err
	}
	page := views.NotificationSettings{Org: v.org.Org, Own: own, SendsMail: p.notifier.SendsMail(), Form: views.Form{Errors: failed.Errors}}
	page.Form.Set("mail", string(own.Wants))
	page.After, _ = id.Parse[channel.DeliveryID](v.QueryParam("after")) // anything else is the first page
	page.Deliveries, page.Next, err = p.notifier.Deliveries(v.ctx(), v.credential(), channel.LogFilter{After: page.After, Limit: deliveriesPerPage})
	if err == nil && own.Member.Administers() {
		page.Channels, err = p.notifier.Channels(v.ctx(), v.credential())
	}
	if err != nil {
		return err
	}
	return v.page(status, "Notifications", views.NotificationsPage(page))
}

func (p notificationPages) chooseMail(v *visit) error {
	form := v.form()
	if err := p.notifier.ChooseMail(v.ctx(), v.credential(), channel.Wants(form.Get("mail"))); err != nil {
		return v.invalid(form, err, p.show)
	}
	return p.done(v, "Your choice of mail is saved.")
}

func (p notificationPages) testMail(v *visit) error {
	delivery, err := p.notifier.TestMail(v.ctx(), v.credential())
	return p.tested(v, delivery, err)
}

func (p notificationPages) test(v *visit) error {
	channelID, err := pathID[channel.ID](v, "channel")
	if err != nil {
		return err
	}
	delivery, err := p.notifier.Test(v.ctx(), v.credential(), channelID)
	return p.tested(v, delivery, err)
}

func (p notificationPages) tested(v *visit, delivery channel.Delivery, err error) error {
	switch {
	case err != nil:
		return err
	case delivery.State != channel.Delivered:
		return v.invalid(views.Form{}, fault.Invalid("", "The test did not reach %s: %s.", delivery.ChannelName, delivery.Result), p.show)
	}
	return p.done(v, "The test reached "+delivery.ChannelName+".")
}

func (p notificationPages) showForm(v *visit, status int, form views.Form) error {
	if _, err := p.notifier.Channels(v.ctx(), v.credential()); err != nil {
		return err
	}
	chosen, err := queryID[id.Agent](v, "agent")
	if err != nil {
		return err
	}
	if form.Values.Has("agent_id") {
		chosen, _ = id.Parse[id.Agent](form.Get("agent_id")) // add reports a malformed one
	}
	var agents []agent.Agent
	if _, err := v.read(func(b *change.Batch) { agent.QueueChoices(b, v.org.Org, chosen, offeredAgents, &agents) }); err != nil {
		return err
	}
	fillForm(&form, map[string]string{"kind": string(channel.Slack), "agent_id": chosen.String()})
	return v.page(status, "Add a channel", views.NewChannelPage(v.org.Org, form, agents))
}

func (p notificationPages) add(v *visit) error {
	form := v.form()
	input := channel.New{Kind: channel.Kind(form.Get("kind")), Name: form.Get("name"), URL: form.Get("url")}
	if input.Agent.UnmarshalText([]byte(form.Get("agent_id"))) != nil {
		return v.invalid(form, fault.NotFound("agent").On("agent_id"), p.showForm)
	}
	secret, err := v.once(func(ctx context.Context) (string, error) {
		added, err := p.notifier.Add(ctx, v.credential(), input)
		return added.Secret, err
	})
	switch {
	case err != nil:
		return v.invalid(form, err, p.showForm)
	case secret == "":
		return p.done(v, "The channel is added. Send it a test to be sure.")
	}
	return v.page(http.StatusOK, "Signing secret", views.ChannelSecretPage(v.org.Org, secret))
}

func (p notificationPages) remove(v *visit) error {
	channelID, err := pathID[channel.ID](v, "channel")
	if err == nil {
		err = p.notifier.Remove(v.ctx(), v.credential(), channelID)
	}
	if err != nil && !fault.Has(err, fault.CodeNotFound) { // not found: the form was sent twice
		return err
	}
	return p.done(v, "The channel is removed.")
}

func (p notificationPages) retry(v *visit) error {
	delivery, err := pathID[channel.DeliveryID](v, "delivery")
	if err == nil {
		_, err = p.notifier.Retry(v.ctx(), v.credential(), delivery)
	}
	if fault.Has(err, fault.CodeNotFound) {
		return p.done(v, "That delivery no longer waits.")
	}
	if err != nil {
		return err
	}
	return p.done(v, "It is being tried again.")
}
