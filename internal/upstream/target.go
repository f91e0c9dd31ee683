package upstream

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// The ops on upstreams. Only an owner or admin does them, in person.
const (
	OpSet     change.Op = "set_upstream" // its targets are made for each change, so that no payload holds a secret
	OpConfirm change.Op = "confirm_tools"
	OpGive    change.Op = "give_upstream"
	OpRemove  change.Op = "remove_upstream"
)

// The actions on the trail.
const (
	ActionAdded     change.Action = "upstream_added"
	ActionChanged   change.Action = "upstream_changed"
	ActionRemoved   change.Action = "upstream_removed"
	ActionConfirmed change.Action = "upstream_tools_confirmed"
	ActionGiven     change.Action = "agent_upstreams_changed"
)

// The codes of the conflicts that changing an upstream can meet.
const (
	CodeNameTaken fault.Code = "name-taken"
	CodeChanged   fault.Code = "upstream-changed"
)

// Targets handles the ops whose payload is all that they need.
func Targets() change.Targets {
	return change.Targets{OpConfirm: confirmTarget, OpGive: giveTarget, OpRemove: removeTarget}
}

// job is a change to one existing upstream.
type job struct {
	org      id.Org
	id       id.Upstream
	upstream *Upstream
	read     func(b *pgx.Batch) // may be nil
	plan     func(u *Upstream) change.Plan
}

func (*job) Locks() change.Locks { return change.Locks{Org: true} }

func (j *job) Read(b *pgx.Batch) {
	if QueueGet(b, j.org, j.id, &j.upstream); j.read != nil {
		j.read(b)
	}
}

func (j *job) Plan(*change.Scene) (change.Plan, error) {
	touches := change.ByPersonOnly(change.Admin)
	if j.upstream == nil {
		return change.Missing("upstream", touches), nil
	}
	plan := j.plan(j.upstream)
	plan.Target, plan.Touches = j.upstream.Name, touches
	return plan, nil
}

type detail struct {
	ID      id.Upstream `json:"upstream_id"`
	Auth    Auth        `json:"auth"`
	Address string      `json:"address"`
}

func (u *Upstream) detail() []change.Event { return change.Detail(detail{u.ID, u.Auth, u.Address}) }

// Adding is the target that stores a new upstream.
func Adding(u *Upstream) change.Target {
	return func(id.Org, *change.Change) (change.Job, error) { return &addJob{upstream: u}, nil }
}

type addJob struct {
	upstream *Upstream
	names    []string
}

func (*addJob) Locks() change.Locks { return change.Locks{Names: []string{"\x00upstreams"}} }

func (j *addJob) Read(b *pgx.Batch) {
	change.QueueValue(b, &j.names, `SELECT ARRAY(SELECT name FROM upstreams WHERE org_id = $1)`, j.upstream.Org)
}

func (j *addJob) Plan(*change.Scene) (change.Plan, error) {
	u := j.upstream
	plan := change.Plan{
		Target: u.Name, Action: ActionAdded, Touches: change.ByPersonOnly(change.Admin),
		Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			b.Queue(`INSERT INTO upstreams (id, org_id, name, auth, address, secret, revision) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				u.ID, u.Org, u.Name, u.Auth, u.Address, u.Sealed, u.Revision)
			return u.detail()
		},
	}
	switch {
	case slices.Contains(j.names, u.Name):
		plan.Invalid = fault.Conflict(CodeNameTaken, "There is an upstream named %s already.", u.Name).On("name")
	case len(j.names) >= MaxPerOrg:
		plan.Invalid = fault.Invalid("name", "An org can have at most %d upstreams. Remove one first.", MaxPerOrg)
	}
	return plan, nil
}

// Resealing is the target that replaces the secret of an upstream, as it was read.
func Resealing(read *Upstream, sealed []byte) change.Target {
	return func(org id.Org, _ *change.Change) (change.Job, error) {
		return &job{org: org, id: read.ID, plan: func(u *Upstream) change.Plan {
			plan := change.Plan{Action: ActionChanged, Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
				b.Queue(`UPDATE upstreams SET secret = $2, revision = revision + 1, refreshing_until = '-infinity' WHERE id = $1`, u.ID, sealed)
				return u.detail()
			}}
			if u.Revision != read.Revision {
				plan.Invalid = fault.Conflict(CodeChanged, "Someone has just changed the credential of %s. Try again.", u.Name)
			}
			return plan
		}}, nil
	}
}

// Removal is the payload of remove_upstream.
type Removal struct {
	Upstream id.Upstream `json:"upstream_id"`
}

func removeTarget(org id.Org, c *change.Change) (change.Job, error) {
	removal, err := change.PayloadOf[Removal](c)
	return &job{org: org, id: removal.Upstream, plan: func(u *Upstream) change.Plan {
		return change.Plan{Action: ActionRemoved, Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			b.Queue(`UPDATE proposals SET state = 'withdrawn', note = 'Its upstream was removed.', decided_at = clock_timestamp()
				WHERE org_id = $1 AND state = 'pending' AND op = 'call' AND starts_with(target, $2)`, org, u.Name+"_")
			b.Queue(`UPDATE agents SET upstreams = array_remove(upstreams, $2) WHERE org_id = $1 AND $2 = ANY (upstreams)`, org, u.ID)
			b.Queue(`DELETE FROM upstreams WHERE id = $1`, u.ID)
			return u.detail()
		}}
	}}, err
}
