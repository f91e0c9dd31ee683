package record

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
)

// remove adds the step that deletes the record at the change's own path.
func (p *planner) remove(part change.Part, says string) *change.Touch {
	s := p.next(p.head)
	s.deleted, s.says, s.whole = true, says, true
	if p.baseState() == policy.BaseStale {
		p.conflict("Approving removes text that the agent has not seen.")
	}
	return p.touch(s, part, policy.EffectDestructive, p.shape(policy.ActDelete, false))
}

func (p *planner) delete() {
	p.out.Summary = "delete " + p.change.Path
	if !p.absent(policy.EffectDestructive) {
		p.remove(change.PartMain, "This deletes the record. Its history is kept, and a person can undo this.")
	}
}

func (p *planner) purge() {
	p.out.Summary = "purge " + p.change.Path
	if p.head == nil {
		p.absent(policy.EffectDestructive)
		return
	}
	p.remove(change.PartMain, "The text and fields of every version are erased for good. Nobody can undo this.").
		AltersAccepted = p.head.Status == change.Accepted
}

// queueErase erases a record's content wherever it is kept: its versions, and the proposals about it. Those are the ones
// that touch it, unless only to supersede it, and the ones for a new record at one of its paths. A new record that
// waits at a path which this one had left by then is another's.
func (p *planner) queueErase(b *pgx.Batch) {
	keys := make([]change.PathKey, len(p.history))
	for i, path := range p.history {
		keys[i] = change.KeyOf(path)
	}
	b.Queue(`UPDATE versions SET body = '', fields = '{}', sha = '' WHERE record_id = $1`, p.head.ID)
	b.Queue(`UPDATE records SET purged = true, salt = NULL WHERE id = $1`, p.head.ID)
	b.Queue(`WITH stays AS MATERIALIZED (
			SELECT key, max(until) FILTER (WHERE NOT deleted AND status <> 'archived') AS until
			FROM (SELECT path, deleted, status, lead(created_at) OVER (ORDER BY version) AS until FROM versions WHERE record_id = $2) v
				JOIN unnest($3::text[], $4::text[]) known (path, key) USING (path) GROUP BY key)
		UPDATE proposals p SET change = NULL, original = NULL, fingerprint = NULL, salt = NULL, preview = NULL, agent_note = '', sha = '',
			note = CASE state WHEN 'pending' THEN 'Its record was purged.' ELSE '' END,
			state = CASE state WHEN 'pending' THEN 'withdrawn' ELSE state END, decided_at = coalesce(decided_at, clock_timestamp())
		WHERE org_id = $1 AND CASE
			WHEN $2 = ANY (records) THEN edited OR op NOT IN ('create', 'post', 'update', 'splice') OR paths[1] IN (SELECT key FROM stays)
			WHEN paths[1] = ANY ($4) THEN NOT EXISTS (SELECT FROM records r WHERE r.id = p.records[1]) AND EXISTS (
				SELECT FROM stays WHERE key = p.paths[1] AND (p.created_at <= until OR p.op = 'update' OR p.state <> 'pending'))
			END`, p.org, p.head.ID, p.history, keys)
}

// merge deletes the record at path and gives its text to the one at to.
func (p *planner) merge() {
	c := p.change
	p.out.Summary = "merge " + c.Path + " into " + c.To
	if p.absent(policy.EffectDestructive) {
		return
	}
	from, into := p.head, p.at(c.To)
	if !into.Live() {
		p.look(c.Path, from, policy.EffectDestructive)
		p.look(c.To, nil, policy.EffectDestructive)
		p.invalid(fault.NotFound("record to merge into").On("to"))
		return
	}
	s := p.next(into)
	s.after.Body, s.whole = joinBodies(into.Body, from.Body), true
	if c.Body != nil {
		s.after.Body = *c.Body
	}
	if s.after.Fields = c.Fields; c.Fields == nil {
		var clean bool
		if s.after.Fields, clean = mergeFields([]byte("{}"), into.Fields, from.Fields); !clean {
			s.after.Fields = into.Fields
			p.invalid(fault.Invalid("fields", "fields is required: the two records give different values to the same field."))
		}
	}
	if !holdsTextOf(&s.after, &into.Document) {
		p.conflict("The agent wrote the result, and it lacks some of what " + into.Path + " holds now. Approving overwrites that.")
	}
	if from.Visibility != policy.Open && into.Visibility == policy.Open {
		p.warnings = append(p.warnings, "This puts restricted text into an open record.")
	}
	p.supersede(s, into.Body, policy.EffectDestructive)
	p.touch(s, change.PartRewritten, policy.EffectDestructive, policy.ShapeNone)
	p.remove(change.PartAbsorbed, "This record is deleted once its text is in "+into.Path+".").AltersAccepted = from.Status == change.Accepted
}

// holdsTextOf reports whether the whole body of part, and each of its fields, is in whole.
func holdsTextOf(whole, part *change.Document) bool {
	fields := byName(change.Members(whole.Fields))
	return strings.Contains(whole.Body, strings.TrimSpace(part.Body)) &&
		!slices.ContainsFunc(change.Members(part.Fields), func(m change.Member) bool { return !bytes.Equal(m.Value, fields[m.Name]) })
}

func joinBodies(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	newline := "\n"
	if strings.Contains(first, "\r\n") {
		newline = "\r\n"
	}
	return strings.TrimRight(first, "\r\n") + newline + newline + second
}
