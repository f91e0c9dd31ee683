package record

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// LivePathIndex is the index that refuses a second live record at one path.
const LivePathIndex = "records_by_path"

// job is one op on records. It reads the common case at once, and asks to go round again
// for the rare rest: a taken path, the base of a stale edit, or a path that only a splice's result names.
type job struct {
	org    id.Org
	change *change.Change
	plan   func(p *planner)

	paths []*slot // the change's own path first

	// A create only checks that its path has never held a record, which is much cheaper than reading one.
	expectsFree, misread bool

	baseOf     id.Record // the record whose version with expected_sha is wanted
	base       *Version
	cancelled  id.Record // the record whose credit note is wanted
	creditNote *Head
	approvals  []change.Approval
	history    []string // every path that a record to purge has had
}

// slot is a locked path and the record that it names, if any.
type slot struct {
	key  change.PathKey
	head *Head
}

func newJob(org id.Org, c *change.Change, plan func(p *planner)) *job {
	j := &job{org: org, change: c, plan: plan, expectsFree: c.Op == change.OpCreate}
	j.want(c.Path)
	if c.To != "" {
		j.want(c.To)
	}
	if c.Body != nil {
		if named := Supersedes(c.Path, *c.Body); len(named) <= maxSupersedes {
			for _, name := range named {
				for _, path := range name.Paths {
					j.want(path)
				}
			}
		}
	}
	return j
}

// want returns a path's slot, and whether the job had it already.
func (j *job) want(path string) (*slot, bool) {
	key := change.KeyOf(path)
	if i := slices.IndexFunc(j.paths, func(s *slot) bool { return s.key == key }); i >= 0 {
		return j.paths[i], true
	}
	j.paths = append(j.paths, &slot{key: key})
	return j.paths[len(j.paths)-1], false
}

func (j *job) Locks() change.Locks {
	names := make([]string, len(j.paths))
	for i, s := range j.paths {
		names[i] = string(s.key)
	}
	return change.Locks{Names: names}
}

var pathUsed = change.NewLookup[string]("text", `SELECT FROM records WHERE org_id = $1 AND path_key = $2 LIMIT 1`)

func (j *job) Read(b *pgx.Batch) {
	c := j.change
	j.misread = false
	for i, s := range j.paths {
		switch {
		case i == 0 && !c.RecordID.IsZero():
			QueueByID(b, j.org, c.RecordID, &s.head)
		case i == 0 && j.expectsFree:
			pathUsed.Queue(b, j.org, string(s.key), func(pgx.Rows) error {
				j.expectsFree, j.misread = false, true
				return nil
			})
		default:
			QueueByPath(b, j.org, s.key, &s.head)
		}
	}
	if !j.baseOf.IsZero() {
		queueVersionBySHA(b, j.org, j.baseOf, c.ExpectedSHA, &j.base)
	}
	if !j.cancelled.IsZero() {
		QueueCreditNote(b, j.org, j.cancelled, &j.creditNote)
	}
	if c.Op == change.OpApproveDraft || c.Op == change.OpPost && !hasContent(c) {
		QueueApprovals(b, j.org, j.paths[0].key, &j.approvals)
	}
	if c.Op == change.OpPurge {
		change.QueueValue(b, &j.history, `SELECT ARRAY(SELECT DISTINCT v.path FROM records r JOIN versions v ON v.record_id = r.id
			WHERE r.org_id = $1 AND r.path_key = $2)`, j.org, j.paths[0].key)
	}
}

func (j *job) Plan(scene *change.Scene) (change.Plan, error) {
	if j.misread {
		return change.Plan{}, change.ErrAgain
	}
	p := planner{job: j, scene: scene, head: j.paths[0].head}
	if p.head != nil && (p.head.Key != j.paths[0].key || p.head.Purged) {
		p.head = nil // record_id named a record that is not at the locked path
	}
	p.out.Target = j.change.Path
	j.plan(&p)
	if p.again {
		return change.Plan{}, change.ErrAgain
	}
	p.finish()
	return p.out, nil
}
