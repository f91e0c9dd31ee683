package audit

import (
	"cmp"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// Tally is what agents' changes came to.
type Tally struct {
	Applied  int // directly
	Proposed int
	Refused  int
	Undone   int     // of those applied directly
	Decided  int     // Requests approved or rejected
	Waited   float64 // seconds, over all the decided
}

// Add counts another tally in.
func (t *Tally) Add(other Tally) {
	t.Applied += other.Applied
	t.Proposed += other.Proposed
	t.Refused += other.Refused
	t.Undone += other.Undone
	t.Decided += other.Decided
	t.Waited += other.Waited
}

// Changes is how many changes were asked for.
func (t *Tally) Changes() int { return t.Applied + t.Proposed + t.Refused }

// TimeToDecision is how long a Request waited on average.
func (t *Tally) TimeToDecision() time.Duration {
	return time.Duration(t.Waited / float64(max(t.Decided, 1)) * float64(time.Second))
}

func (t *Tally) places(first ...any) []any {
	return append(first, &t.Applied, &t.Proposed, &t.Refused, &t.Undone, &t.Decided, &t.Waited)
}

// DayTally is the tally of one UTC day.
type DayTally struct {
	Day time.Time
	Tally
}

// AgentTally is the tally of one agent.
type AgentTally struct {
	Agent id.Agent
	Name  string
	Tally
}

// NamedEvents is SQL for the events of the org $1 whose ids are in $2. It looks each one up:
// with id = ANY, the planner reads the whole org's for as long as its statistics say that they are few.
const NamedEvents = `unnest($2::uuid[]) named, LATERAL (SELECT * FROM events WHERE org_id = $1 AND id = named LIMIT 1) event`

// QueueTally counts events into their days, under their agent's id and again under the org's, which stands for all agents.
// Each event must be handed to it once.
func QueueTally(b *pgx.Batch, org id.Org, events []id.Event) {
	b.Queue(`WITH e AS MATERIALIZED (
			SELECT at, action, agent_id, proposal_id, outcome, because, restricted_to,
				CASE WHEN action = 'change_undone' THEN (detail->>'undoes')::uuid END AS undoes
			FROM `+NamedEvents+`
		), counted (at, agent_id, restricted_to, what, waited) AS (
			SELECT at, agent_id, restricted_to, outcome, 0 FROM e
			WHERE outcome IN ('proposed', 'refused') OR because IN ('write-mode', 'allow-rule')
			UNION ALL
			SELECT at, (SELECT agent_id FROM events u WHERE u.org_id = $1 AND u.id = e.undoes AND u.because IN ('write-mode', 'allow-rule')),
				restricted_to, 'undone', 0 FROM e WHERE undoes IS NOT NULL
			UNION ALL
			SELECT e.at, p.agent_id, e.restricted_to, 'decided', extract(epoch FROM e.at - p.created_at)
			FROM e, LATERAL (SELECT agent_id, created_at FROM proposals WHERE id = e.proposal_id LIMIT 1) p
			WHERE e.proposal_id IS NOT NULL AND (e.action = 'proposal_rejected' OR e.outcome = 'applied')
		)
		INSERT INTO tallies AS t
		SELECT $1, (at AT TIME ZONE 'UTC')::date, tallied, restricted_to,
			count(*) FILTER (WHERE what = 'applied'), count(*) FILTER (WHERE what = 'proposed'), count(*) FILTER (WHERE what = 'refused'),
			count(*) FILTER (WHERE what = 'undone'), count(*) FILTER (WHERE what = 'decided'), sum(waited)
		FROM counted, unnest(ARRAY[agent_id, $1]) tallied WHERE agent_id IS NOT NULL GROUP BY 2, 3, 4
		ON CONFLICT (org_id, day, agent_id, restricted_to) DO UPDATE SET
			applied = t.applied + excluded.applied, proposed = t.proposed + excluded.proposed, refused = t.refused + excluded.refused,
			undone = t.undone + excluded.undone, decided = t.decided + excluded.decided, waited = t.waited + excluded.waited`,
		org, events)
}

// Period picks tallies: the UTC days from First to Last, for one agent or, if that is zero, all.
type Period struct {
	First, Last time.Time
	Agent       id.Agent
}

func (p Period) days() (days []time.Time) {
	for day := p.First; !day.After(p.Last); day = day.AddDate(0, 0, 1) {
		days = append(days, day)
	}
	return days
}

const tallySums = `sum(applied)::bigint, sum(proposed)::bigint, sum(refused)::bigint, sum(undone)::bigint, sum(decided)::bigint, sum(waited)`

// where picks the tallies under one id or, if that is zero, those of every agent.
func (p Period) where(org id.Org, reader change.Person, under id.Agent) *postgres.Where {
	var where postgres.Where
	where.And("org_id = ?", org)
	where.AndIf(under.IsZero(), "day BETWEEN ? AND ? AND agent_id <> org_id", p.First, p.Last)
	// Day by day, so that the index steps over the other agents.
	where.AndIf(!under.IsZero(), "day = ANY ((SELECT ?::date[])::date[]) AND agent_id = ?", p.days(), under)
	where.AndIf(!reader.Administers(), "coalesce(restricted_to = ?, true)", reader.ID)
	return &where
}

// QueueDays reads the tally of each day that has one.
func QueueDays(b *pgx.Batch, org id.Org, reader change.Person, p Period, into *[]DayTally) {
	where := p.where(org, reader, cmp.Or(p.Agent, id.Agent(org)))
	change.QueueAll(b, into, func(d *DayTally) []any { return d.places(&d.Day) },
		`SELECT day, `+tallySums+` FROM tallies WHERE `+where.SQL()+` GROUP BY day ORDER BY day`, where.Args()...)
}

// QueueAgents reads the tally of each agent that has one, the busiest first.
func QueueAgents(b *pgx.Batch, org id.Org, reader change.Person, p Period, into *[]AgentTally) {
	where := p.where(org, reader, p.Agent)
	change.QueueAll(b, into, func(a *AgentTally) []any { return a.places(&a.Agent, &a.Name) },
		`SELECT agent_id, coalesce((SELECT name FROM agents WHERE id = agent_id), ''), `+tallySums+` FROM tallies WHERE `+where.SQL()+`
		GROUP BY agent_id ORDER BY sum(applied + proposed + refused) DESC, agent_id`, where.Args()...)
}

// QueueUndone reads the tally of each agent of which something was undone, in no order and without its name.
func QueueUndone(b *pgx.Batch, org id.Org, p Period, into *[]AgentTally) {
	change.QueueAll(b, into, func(a *AgentTally) []any { return a.places(&a.Agent) },
		`SELECT agent_id, `+tallySums+` FROM tallies WHERE org_id = $1 AND day = ANY ((SELECT $2::date[])::date[])
			AND agent_id = ANY (ARRAY(SELECT DISTINCT agent_id FROM tallies WHERE org_id = $1 AND day >= $2[1] AND undone > 0 AND agent_id <> $1))
		GROUP BY agent_id`, org, p.days())
}
