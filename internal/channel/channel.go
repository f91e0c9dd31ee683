// Package channel holds where notifications go, and each delivery to them.
package channel

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/outbound"
)

// The limits on channels.
const (
	MaxPerOrg = 20 // not counting members' mail
	maxURL    = 2000
)

// The actions on the trail.
const (
	ActionAdded       change.Action = "channel_added"
	ActionRemoved     change.Action = "channel_removed"
	ActionMailChanged change.Action = "mail_choice_changed"
)

// ID names a channel.
type ID = id.ID[channelTag]

type channelTag struct{}

// Kind is how a channel is reached.
type Kind string

// The kinds. Mail and Slack reach people, and a signed webhook reaches an app.
const (
	Mail    Kind = "mail"
	Slack   Kind = "slack"
	Webhook Kind = "webhook"
)

// Wants is a member's choice of mail.
type Wants string

// The choices.
const (
	WantsAll       Wants = "all"
	WantsReminders Wants = "reminders"
	WantsNone      Wants = "none"
)

// Choices lists what a member can want.
var Choices = []Wants{WantsAll, WantsReminders, WantsNone}

// Channel is one place that notifications go.
type Channel struct {
	ID        ID        `json:"id"`
	Kind      Kind      `json:"kind" enum:"slack,webhook"`
	Name      string    `json:"name"`
	Host      string    `json:"host" doc:"The rest of the address is never shown again."`
	Agent     id.Agent  `json:"agent_id,omitzero"`
	AgentName string    `json:"agent,omitempty"`
	Failing   bool      `json:"failing" doc:"Its latest delivery did not get through."`
	CreatedAt time.Time `json:"created_at"`

	Org    change.Org    `json:"-"` // with only its id and name
	Sealed []byte        `json:"-"` // an Endpoint, encrypted for the channel's id
	Member change.Person `json:"-"` // whose mail this is
	Email  string        `json:"-"`
	Wants  Wants         `json:"-"`
	// Unconfirmed means that nobody has proved Email theirs, so it may be a stranger's.
	Unconfirmed    bool `json:"-"`
	AskedToConfirm bool `json:"-"`
}

// Endpoint is the secret part of a channel.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret,omitempty"`
}

// New is a channel to add.
type New struct {
	Kind  Kind     `json:"kind" enum:"slack,webhook"`
	Name  string   `json:"name,omitempty" doc:"The address's host, if left out."`
	URL   string   `json:"url"`
	Agent id.Agent `json:"agent_id,omitzero" doc:"Tell the channel only of this agent's proposals."`
}

// Settle checks and cleans the input, and returns its address.
func (n *New) Settle() (address *url.URL, err error) {
	if n.Kind, err = change.OneOf("kind", n.Kind, []Kind{Slack, Webhook}); err != nil {
		return nil, err
	}
	if err := change.CheckText("url", n.URL, maxURL); err != nil {
		return nil, err
	}
	n.URL = strings.TrimSpace(n.URL)
	address, whole := outbound.ParseURL(n.URL)
	if !whole || strings.Contains(n.URL, " ") {
		return nil, fault.Invalid("url", "The address must be a whole URL, such as https://example.com/hooks/countersign.")
	}
	n.Name, err = change.ParseName("name", cmp.Or(strings.TrimSpace(n.Name), address.Hostname()))
	return address, err
}

const selectChannels = `SELECT c.id, c.kind, c.name, c.host, c.agent_id, coalesce((SELECT name FROM agents WHERE id = c.agent_id), ''),
		coalesce((SELECT state <> 'delivered' FROM deliveries WHERE channel_id = c.id AND result <> '' ORDER BY seq DESC LIMIT 1), false),
		c.created_at, o.id, o.name, c.endpoint, c.account_id, coalesce(m.role, ''), coalesce(a.email, ''), c.wants,
		coalesce(NOT a.email_confirmed, false), c.asked_to_confirm
	FROM channels c JOIN orgs o ON o.id = c.org_id
	LEFT JOIN members m ON (m.org_id, m.account_id) = (c.org_id, c.account_id) LEFT JOIN accounts a ON a.id = c.account_id `

func places(c *Channel) []any {
	return []any{
		&c.ID, &c.Kind, &c.Name, &c.Host, &c.Agent, &c.AgentName, &c.Failing,
		&c.CreatedAt, &c.Org.ID, &c.Org.Name, &c.Sealed, &c.Member.ID, &c.Member.Role, &c.Email, &c.Wants,
		&c.Unconfirmed, &c.AskedToConfirm,
	}
}

// QueueList reads an org's channels, other than members' mail, oldest first.
func QueueList(b *pgx.Batch, org id.Org, into *[]Channel) {
	change.QueueAll(b, into, places, selectChannels+`WHERE c.org_id = $1 AND c.account_id IS NULL ORDER BY c.created_at`, org)
}

// QueueGet reads a channel of any kind.
func QueueGet(b *pgx.Batch, org id.Org, channel ID, into **Channel) {
	change.QueueOne(b, into, places, selectChannels+`WHERE c.org_id = $1 AND c.id = $2`, org, channel)
}

// QueueMail reads the channel that every member has.
func QueueMail(b *pgx.Batch, org id.Org, account id.Account, into **Channel) {
	change.QueueOne(b, into, places, selectChannels+`WHERE c.org_id = $1 AND c.account_id = $2`, org, account)
}

// QueueInsert adds a channel.
func QueueInsert(b *pgx.Batch, org id.Org, c *Channel) {
	b.Queue(`INSERT INTO channels (org_id, id, kind, name, host, endpoint, agent_id, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		org, c.ID, c.Kind, c.Name, c.Host, c.Sealed, c.Agent, c.CreatedAt)
}

// QueueDelete removes a channel and its deliveries.
func QueueDelete(b *pgx.Batch, org id.Org, channel ID) {
	b.Queue(`DELETE FROM channels WHERE org_id = $1 AND id = $2`, org, channel)
}

// QueueWants stores a member's choice of mail.
func QueueWants(b *pgx.Batch, org id.Org, account id.Account, wants Wants) {
	b.Queue(`UPDATE channels SET wants = $3 WHERE org_id = $1 AND account_id = $2`, org, account, wants)
}

// QueueAskedToConfirm notes that a member's address has had its one mail about being unconfirmed.
func QueueAskedToConfirm(b *pgx.Batch, channel ID) {
	b.Queue(`UPDATE channels SET asked_to_confirm = true WHERE id = $1`, channel)
}

// Takes reports whether the channel, as it stands now, is to be sent this topic. Mail is for those who review.
func (c *Channel) Takes(topic Topic) bool {
	return c.Kind != Mail || topic == Test ||
		c.Member.Role.AtLeast(change.Editor) && (c.Wants == WantsAll || c.Wants == WantsReminders && topic == Reminder)
}

// Audience is the reader whose rights bound what the channel is told.
// Nobody knows who reads a webhook, so it counts as a viewer who has written nothing.
func (c *Channel) Audience() *change.Caller {
	if c.Kind == Mail {
		return &change.Caller{Org: c.Org, Person: c.Member}
	}
	return &change.Caller{Org: c.Org, Person: change.Person{ID: id.Account(c.ID), Role: change.Viewer}}
}
