package channel

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

const (
	// NewsBatch is the most that one QueueSpread takes.
	NewsBatch = 1000

	// A message to people waits for a lull in the Requests, but no longer than maxGathering.
	lull         = 2 * time.Second
	maxGathering = 10 * time.Second
	// The quiet after such a message doubles for as long as Requests keep coming during it.
	minQuiet = time.Minute
	maxQuiet = 15 * time.Minute

	// lease is how long a killed server can hold up a channel. It outlasts one attempt.
	lease = 30 * time.Second
)

// retryWaits follow the first failure, the second, and so on. They add up to more than a day.
var retryWaits = []time.Duration{
	2 * time.Second, 10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 12 * time.Hour,
}

// isDue is the condition that delivery d of channel c is to be tried now.
const isDue = `d.state = 'pending' AND d.due_at <= now() AND (d.topic <> 'requests' OR c.quiet_until <= now())`

// QueueSpread turns a batch of news into deliveries: one for each item to an app, and one that gathers them to people.
// One server does so at a time. taken is how many items it took.
func QueueSpread(b *pgx.Batch, withMail bool, taken *int) {
	change.QueueValue(b, taken, `WITH news AS (
			DELETE FROM proposal_news WHERE seq = ANY (ARRAY(
				SELECT seq FROM proposal_news WHERE (SELECT pg_try_advisory_xact_lock(hashtextextended('proposal news', 0))) ORDER BY seq LIMIT $1))
			RETURNING *
		), heard AS (
			SELECT n.*, c.id AS channel_id, c.kind FROM news n JOIN channels c USING (org_id)
			WHERE n.at >= c.created_at AND coalesce(c.agent_id = n.agent_id, true) AND c.wants = 'all' AND (c.kind <> 'mail' OR $2)
		), to_apps AS (
			INSERT INTO deliveries (org_id, channel_id, topic, first_proposal, last_proposal, created_at)
			SELECT org_id, channel_id, 'proposal.' || replace(state, 'pending', 'created'), proposal_id, proposal_id, at
			FROM heard WHERE kind = 'webhook' ORDER BY seq
		), to_people AS (
			INSERT INTO deliveries AS d (org_id, channel_id, topic, first_proposal, last_proposal, due_at)
			SELECT org_id, channel_id, 'requests', min(proposal_id::text COLLATE "C")::uuid, max(proposal_id::text COLLATE "C")::uuid, now() + $3::interval
			FROM heard WHERE kind <> 'webhook' AND state = 'pending' GROUP BY org_id, channel_id
			ON CONFLICT (channel_id) WHERE topic = 'requests' AND attempts = 0 DO UPDATE SET
				first_proposal = least(d.first_proposal, excluded.first_proposal),
				last_proposal = greatest(d.last_proposal, excluded.last_proposal),
				due_at = least(excluded.due_at, d.created_at + $4::interval)
		) SELECT count(*) FROM news`, NewsBatch, withMail, lull, maxGathering)
}

// QueueRemind makes a reminder for people whose org has Requests older than age, at most once in that time.
func QueueRemind(b *pgx.Batch, withMail bool, age time.Duration) {
	b.Queue(`WITH reminded AS (
			UPDATE channels SET reminded_at = now() WHERE id IN (
				SELECT id FROM channels c
				WHERE kind <> 'webhook' AND (kind <> 'mail' OR $1) AND reminded_at < now() - $2::interval
					AND EXISTS (SELECT FROM proposals WHERE org_id = c.org_id AND state = 'pending' AND id <= $3)
					AND NOT EXISTS (SELECT FROM deliveries WHERE channel_id = c.id AND state = 'pending' AND topic = 'reminder')
				FOR NO KEY UPDATE SKIP LOCKED)
			RETURNING org_id, id)
		INSERT INTO deliveries (org_id, channel_id, topic, last_proposal) SELECT org_id, id, 'reminder', $3 FROM reminded`,
		withMail, age, id.Floor[id.Proposal](time.Now().Add(-age)))
}

// Turn is the right to send one channel's due deliveries. A channel has one at a time, so a slow one takes up one worker.
type Turn struct {
	Org     id.Org `json:"org_id"`
	Channel ID     `json:"channel_id"`
	ByMail  bool   `json:"by_mail"`
}

// QueueTurns starts a turn for each idle channel that has something due.
func QueueTurns(b *pgx.Batch, into *[]Turn) {
	change.QueueAll(b, into, func(t *Turn) []any { return []any{&t.Org, &t.Channel, &t.ByMail} },
		`UPDATE channels SET busy_until = now() + $1::interval WHERE id = ANY (ARRAY(
			SELECT c.id FROM channels c WHERE c.busy_until <= now() AND EXISTS (SELECT FROM deliveries d WHERE d.channel_id = c.id AND `+isDue+`)
			LIMIT 200 FOR NO KEY UPDATE SKIP LOCKED))
		RETURNING org_id, id, kind = 'mail'`, lease)
}

// QueueEnd ends the turn.
func (t Turn) QueueEnd(b *pgx.Batch) {
	b.Queue(`UPDATE channels SET busy_until = now() WHERE id = $1`, t.Channel)
}

// QueueNext starts an attempt at the next due delivery, if there is one. Unless the attempt is finished, it falls due again.
// A message about new Requests takes in any others that wait, so that an outage does not end in a flood.
func (t Turn) QueueNext(b *pgx.Batch, into **Delivery) {
	b.Queue(`UPDATE channels SET busy_until = now() + $2::interval WHERE id = $1`, t.Channel, lease)
	change.QueueOne(b, into, deliveryPlaces, `WITH next AS (
			SELECT d.id, d.topic FROM deliveries d JOIN channels c ON c.id = d.channel_id
			WHERE d.channel_id = $1 AND `+isDue+` ORDER BY d.due_at, d.seq LIMIT 1 FOR UPDATE OF d
		), taken_in AS (
			DELETE FROM deliveries d
			WHERE (SELECT topic FROM next) = 'requests' AND d.channel_id = $1 AND d.state = 'pending' AND d.topic = 'requests' AND d.id <> (SELECT id FROM next)
			RETURNING d.first_proposal, d.last_proposal)
		UPDATE deliveries d SET attempts = attempts + 1, due_at = now() + $2::interval,
			first_proposal = least(d.first_proposal, (SELECT first_proposal FROM taken_in ORDER BY 1 LIMIT 1)),
			last_proposal = greatest(d.last_proposal, (SELECT last_proposal FROM taken_in ORDER BY 1 DESC LIMIT 1))
		FROM next, channels c WHERE d.id = next.id AND c.id = d.channel_id RETURNING `+deliveryColumns, t.Channel, lease)
}

// QueueDrop forgets a delivery that has nothing to tell.
func QueueDrop(b *pgx.Batch, d *Delivery) { b.Queue(`DELETE FROM deliveries WHERE id = $1`, d.ID) }

// QueueFinish stores how an attempt ended. A delivery that is still pending is tried again, until the retries run out.
func QueueFinish(b *pgx.Batch, d *Delivery) {
	if d.State != Pending && d.Topic == Requests {
		b.Queue(`UPDATE channels SET (quiet_for, quiet_until) = (SELECT quiet, now() + quiet FROM (
			SELECT CASE WHEN $2 < quiet_until THEN least(2 * quiet_for, $4::interval) ELSE $3::interval END) next (quiet)) WHERE id = $1`,
			d.Channel, d.CreatedAt, minQuiet, maxQuiet)
	}
	state := d.State
	if state == Pending && d.Attempts > len(retryWaits) {
		state = Failed
	}
	b.Queue(`UPDATE deliveries SET state = $2, result = $3, due_at = now() + $4::interval WHERE id = $1 AND state = 'pending'`,
		d.ID, state, d.Result, retryWaits[min(d.Attempts, len(retryWaits))-1])
}
