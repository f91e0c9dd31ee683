package notify

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/channel"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Added is a new channel.
type Added struct {
	channel.Channel
	Secret string `json:"secret,omitempty" doc:"A signed webhook's secret. It is never shown again."`
}

// permit refuses agents, and people without the role.
func permit(view *access.View, needs change.Role) error {
	switch {
	case view.IsAgent():
		return fault.Forbidden(fault.Code(policy.BecausePersonOnly), "Only a person can see or change notifications, in Settings or with a personal token.")
	case !view.Person.Role.AtLeast(needs):
		return fault.Forbidden(fault.CodePermission, "Only an owner or admin can see or change the org's channels.")
	}
	return nil
}

func (n *Notifier) read(ctx context.Context, credential access.Credential, needs change.Role, queue func(b *pgx.Batch)) (*access.View, error) {
	view, err := n.config.Reader.Read(ctx, credential, queue)
	if err != nil {
		return nil, err
	}
	return view, permit(view, needs)
}

// transact runs write in the gate's transaction, and puts the event that it returns on the trail.
// As with minting, there is no Change, because one would have to carry the secrets.
func (n *Notifier) transact(ctx context.Context, credential access.Credential, needs change.Role,
	read func(b *pgx.Batch), write func(tx *gate.Tx) (audit.Event, error),
) error {
	return n.config.Gate.Transact(ctx, credential, func(ctx context.Context, tx *gate.Tx) error {
		if err := tx.Open(ctx, change.Locks{Names: []string{"\x00channels"}}, read); err != nil {
			return err
		}
		if err := permit(tx.View, needs); err != nil {
			return err
		}
		event, err := write(tx)
		if err != nil {
			return err
		}
		tx.Record(event)
		return tx.Commit(ctx)
	})
}

func channelEvent(tx *gate.Tx, action change.Action, c *channel.Channel) audit.Event {
	event := audit.By(&tx.View.Caller, action)
	event.Target, event.Detail = c.Name, change.Encode(struct {
		ID   channel.ID   `json:"channel_id"`
		Kind channel.Kind `json:"kind"`
	}{c.ID, c.Kind})
	return event
}

// Channels lists the org's channels for an owner or admin.
func (n *Notifier) Channels(ctx context.Context, credential access.Credential) (channels []channel.Channel, err error) {
	_, err = n.read(ctx, credential, change.Admin, func(b *pgx.Batch) { channel.QueueList(b, credential.Org, &channels) })
	return channels, err
}

// Add adds a channel, which hears of what happens from now on.
func (n *Notifier) Add(ctx context.Context, credential access.Credential, input channel.New) (added Added, err error) {
	var present []channel.Channel
	var only *agent.Agent
	err = n.transact(ctx, credential, change.Admin, func(b *pgx.Batch) {
		channel.QueueList(b, credential.Org, &present)
		agent.QueueGet(b, credential.Org, input.Agent, &only)
	}, func(tx *gate.Tx) (event audit.Event, err error) {
		switch added, err = n.newChannel(input); {
		case err != nil:
			return event, err
		case len(present) >= channel.MaxPerOrg:
			return event, fault.Invalid("", "An org has at most %d channels. Remove one first.", channel.MaxPerOrg)
		case only != nil:
			added.AgentName = only.Name
		case !input.Agent.IsZero():
			return event, fault.NotFound("agent").On("agent_id")
		}
		added.CreatedAt = tx.View.Now
		channel.QueueInsert(tx.Writes, credential.Org, &added.Channel)
		return channelEvent(tx, channel.ActionAdded, &added.Channel), nil
	})
	return added, err
}

func (n *Notifier) newChannel(input channel.New) (Added, error) {
	address, err := input.Settle()
	if err != nil {
		return Added{}, err
	}
	if err := n.config.Outbound.CheckURL(address); err != nil {
		return Added{}, fault.Invalid("url", "Countersign will not call %v.", err)
	}
	added := Added{Channel: channel.Channel{ID: id.New[channel.ID](), Kind: input.Kind, Name: input.Name, Host: address.Host, Agent: input.Agent}}
	if input.Kind == channel.Webhook {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // never fails
		added.Secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	}
	added.Sealed = n.config.Key.Seal(added.ID.String(), change.Encode(channel.Endpoint{URL: input.URL, Secret: added.Secret}))
	return added, nil
}

// Remove removes a channel with its deliveries, sent or not.
func (n *Notifier) Remove(ctx context.Context, credential access.Credential, channelID channel.ID) error {
	var present []channel.Channel
	return n.transact(ctx, credential, change.Admin, func(b *pgx.Batch) { channel.QueueList(b, credential.Org, &present) },
		func(tx *gate.Tx) (audit.Event, error) {
			i := slices.IndexFunc(present, func(c channel.Channel) bool { return c.ID == channelID })
			if i < 0 {
				return audit.Event{}, fault.NotFound("channel")
			}
			channel.QueueDelete(tx.Writes, credential.Org, channelID)
			return channelEvent(tx, channel.ActionRemoved, &present[i]), nil
		})
}

// OwnMail returns the caller's mail channel.
func (n *Notifier) OwnMail(ctx context.Context, credential access.Credential) (own *channel.Channel, err error) {
	view, err := n.read(ctx, credential, change.Viewer, nil)
	if err != nil {
		return nil, err
	}
	err = n.config.Reader.Send(ctx, view, func(b *pgx.Batch) { channel.QueueMail(b, credential.Org, view.Person.ID, &own) })
	if err == nil && own == nil { // removed from the org just now
		err = fault.Unauthorized()
	}
	return own, err
}

// ChooseMail sets which mail the caller gets from this org.
func (n *Notifier) ChooseMail(ctx context.Context, credential access.Credential, choice channel.Wants) error {
	return n.transact(ctx, credential, change.Viewer, func(*pgx.Batch) {}, func(tx *gate.Tx) (audit.Event, error) {
		wants, err := change.OneOf("mail", choice, channel.Choices)
		channel.QueueWants(tx.Writes, credential.Org, tx.View.Person.ID, wants)
		event := audit.By(&tx.View.Caller, channel.ActionMailChanged)
		event.Target = string(wants)
		return event, err
	})
}
