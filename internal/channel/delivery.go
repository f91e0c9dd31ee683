package channel

import (
	"cmp"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// DeliveryID names a delivery. It is the same for every attempt.
type DeliveryID = id.ID[deliveryTag]

type deliveryTag struct{}

// Topic is what a delivery is about. An app's is Created, or "proposal." and the state that a proposal has reached.
type Topic string

// The topics with names of their own.
const (
	Requests Topic = "requests"
	Reminder Topic = "reminder"
	Test     Topic = "test"
	Created  Topic = "proposal.created"
)

// State is how far a delivery has come.
type State string

// The states.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Failed    State = "failed"
)

// Delivery is one message to one channel.
type Delivery struct {
	ID          DeliveryID `json:"id" doc:"A signed webhook's webhook-id."`
	Channel     ID         `json:"channel_id"`
	ChannelName string     `json:"channel" doc:"The channel's name, or the address that mail went to."`
	Topic       Topic      `json:"topic"`
	State       State      `json:"state" enum:"pending,delivered,failed"`
	Attempts    int        `json:"attempts"`
	Result      string     `json:"result" doc:"How the last attempt ended."`
	CreatedAt   time.Time  `json:"created_at"`
	NextAttempt *time.Time `json:"next_attempt_at,omitzero"`

	First id.Proposal `json:"-"`
	Last  id.Proposal `json:"-"`
}

// NewTest returns the delivery of a test, on its one attempt.
func NewTest(to *Channel) Delivery {
	return Delivery{
		ID: id.New[DeliveryID](), Channel: to.ID, ChannelName: cmp.Or(to.Email, to.Name), Topic: Test, Attempts: 1, CreatedAt: time.Now().UTC(),
	}
}

const deliveryColumns = `d.id, d.channel_id, coalesce((SELECT email FROM accounts WHERE id = c.account_id), c.name), d.topic, d.state,
	d.attempts, d.result, d.created_at, CASE d.state WHEN 'pending' THEN d.due_at END, d.first_proposal, d.last_proposal`

func deliveryPlaces(d *Delivery) []any {
	return []any{&d.ID, &d.Channel, &d.ChannelName, &d.Topic, &d.State, &d.Attempts, &d.Result, &d.CreatedAt, &d.NextAttempt, &d.First, &d.Last}
}

// LogFilter narrows the delivery log. Zero fields do not narrow.
type LogFilter struct {
	Channel ID
	After   DeliveryID // the last of the page before
	Limit   int
}

// QueueLog reads deliveries, newest first: all for an owner or admin, and their own mail for anyone else.
// A message to people is left out until it has been tried, because it may prove to hold nothing that they may read.
func QueueLog(b *pgx.Batch, reader *change.Caller, f LogFilter, into *[]Delivery) {
	var where postgres.Where
	where.And("d.org_id = ? AND (d.result <> '' OR c.kind = 'webhook')", reader.Org.ID)
	where.AndIf(!reader.Person.Administers(), "c.account_id = ?", reader.Person.ID)
	where.AndIf(!f.Channel.IsZero(), "d.channel_id = ?", f.Channel)
	where.AndIf(!f.After.IsZero(), "d.seq < (SELECT seq FROM deliveries WHERE id = ? AND org_id = d.org_id)", f.After)
	sql := `SELECT ` + deliveryColumns + ` FROM deliveries d JOIN channels c ON c.id = d.channel_id WHERE ` + where.SQL() +
		` ORDER BY d.seq DESC LIMIT ` + where.Arg(f.Limit)
	change.QueueAll(b, into, deliveryPlaces, sql, where.Args()...)
}

// QueueLogTest puts a test that has been sent in the log.
func QueueLogTest(b *pgx.Batch, org id.Org, d *Delivery) {
	b.Queue(`INSERT INTO deliveries (org_id, id, channel_id, topic, state, attempts, result)
		SELECT org_id, $3, id, $4, $5, $6, $7 FROM channels WHERE org_id = $1 AND id = $2`,
		org, d.Channel, d.ID, d.Topic, d.State, d.Attempts, d.Result)
}

// QueueRetry makes a delivery that has not got through due at once, even in a quiet. into is nil if there is no such delivery.
func QueueRetry(b *pgx.Batch, org id.Org, delivery DeliveryID, into **Delivery) {
	b.Queue(`UPDATE channels SET quiet_until = least(quiet_until, now())
		WHERE id = (SELECT channel_id FROM deliveries WHERE org_id = $1 AND id = $2 AND state <> 'delivered')`, org, delivery)
	change.QueueOne(b, into, deliveryPlaces, `UPDATE deliveries d SET state = 'pending', due_at = now() FROM channels c
		WHERE d.org_id = $1 AND d.id = $2 AND c.id = d.channel_id AND d.state <> 'delivered' RETURNING `+deliveryColumns, org, delivery)
}

// QueueForget drops a batch of deliveries that are more than 14 days old, in every org.
// That bounds the backlog of an endpoint that never comes back, too.
func QueueForget(b *pgx.Batch) {
	b.Queue(`DELETE FROM deliveries WHERE id IN (
		SELECT id FROM deliveries WHERE created_at < now() - interval '14 days' LIMIT 50000 FOR UPDATE SKIP LOCKED)`)
}
