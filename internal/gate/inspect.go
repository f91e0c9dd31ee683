package gate

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// Request is a proposal as it stands now, for someone who may read it.
type Request struct {
	proposal.Proposal
	// Change is the stored change. It is nil after a purge, once its record is hidden from the reader, and in lists.
	Change *change.Change
	// Preview is the whole change: as it would land now, or as it was when decided. It is nil where Change is.
	Preview *change.Preview
	// Execution is what became of an approved call or action. It is nil in lists.
	Execution *execution.Execution

	// The rest is set only while the proposal is pending; Digest then covers the target's present version.

	// Plan is what approving would do. It is nil in lists.
	Plan *change.Plan
	// Now is the decision that the change would meet if the agent asked again.
	Now policy.Decision
	// Obstacle says why nobody can approve it as things stand.
	Obstacle string
	// NeedsOverwrite means that approving loses something, and must say so.
	NeedsOverwrite bool
	MayApprove     bool // whether the reader's approval would count
	MayReject      bool
	OtherPerson    bool // an Ask rule wants someone other than the agent's person
	Needed         int  // how many different people must approve
	Approvals      []change.Approval
}

// inspection reads and plans one stored proposal.
type inspection struct {
	proposal  *proposal.Proposal
	change    change.Change
	job       change.Job
	obstacle  error // set if the job is outdated
	proposer  *change.Caller
	approvals []proposal.Given
	execution *execution.Execution
	records   []record.Head // where a decided proposal's records are now
	visible   bool
}

// inspect prepares the proposal's stored change. There is no job if it was purged.
func (g *Gate) inspect(org id.Org, p *proposal.Proposal) *inspection {
	in := &inspection{proposal: p}
	if p.Stored == nil {
		return in
	}
	err := json.Unmarshal(p.Stored, &in.change)
	if err == nil {
		in.job, err = g.prepare(org, &in.change)
	}
	if err != nil {
		in.change = change.Change{Op: p.Op}
		_ = json.Unmarshal(p.Stored, &in.change) // again, as far as it can be read, since prepare alters it
		job := newOutdated(p, err)
		in.job, in.obstacle = job, job.obstacle
	}
	return in
}

// read is for a reviewer's decision, which must see whether the proposal is visible under its locks.
func (in *inspection) read(b *pgx.Batch, reader *change.Caller) {
	proposal.QueueVisible(b, reader, in.proposal.ID, &in.visible)
	queueInspections(b, reader, []*inspection{in})
}

func queueInspections(b *pgx.Batch, reader *change.Caller, inspections []*inspection) {
	org, proposers := reader.Org.ID, map[id.Connection]*change.Caller{}
	for _, in := range inspections {
		p := in.proposal
		if p.State == proposal.Approved && (p.Op == change.OpCall || p.Op == change.OpAction) {
			execution.QueueOfProposal(b, org, p.ID, &in.execution)
		}
		if p.Preview != nil && reader.IsAgent() && len(p.Records) > 0 {
			record.QueueListedByID(b, org, p.Records, &in.records)
		}
		if in.job == nil || p.Preview != nil {
			continue
		}
		if proposers[p.Connection] == nil {
			proposers[p.Connection] = new(change.Caller)
			access.QueueConnection(b, org, p.Connection, proposers[p.Connection])
		}
		in.proposer = proposers[p.Connection]
		in.job.Read(b)
		proposal.QueueApprovals(b, org, p.ID, &in.approvals)
	}
}

// judge decides a job again as the agent that proposed it.
func (in *inspection) judge(reader *access.View, c *change.Change, job change.Job) (*judgement, error) {
	proposer := *in.proposer
	proposer.Choice, proposer.Session = in.proposal.Choice, in.proposal.Session
	j, err := judge(reader.As(proposer), c, job)
	if err != nil {
		return nil, err
	}
	if !reader.MayReadAll(j.plan.Touches) {
		return nil, errNoProposal
	}
	j.amend(func(f *policy.Facts) { f.QueueHasRoom = true })
	j.keepQuorum(in.proposal.Quorum)
	return j, nil
}

// standing lists the approvals that hold for the change at this digest.
func (in *inspection) standing(j *judgement, digest string) []change.Approval {
	approvals := slices.Clone(j.plan.Approvals)
	for _, given := range in.approvals {
		if given.Digest == digest {
			approvals = append(approvals, given.Approval)
		}
	}
	return j.counted(approvals)
}

var errNoProposal = fault.NotFound("proposal")

func mayReadPaths(reader *access.View, p *proposal.Proposal) bool {
	return !slices.ContainsFunc(p.Paths, func(path change.PathKey) bool { return !reader.MayRead(path, p.RestrictedTo) })
}

func (in *inspection) request(reader *access.View, whole bool) (*Request, error) {
	p := in.proposal
	if !mayReadPaths(reader, p) {
		return nil, errNoProposal
	}
	r := &Request{Proposal: *p}
	// A record takes its history along when it moves into a folder that is hidden from agents.
	whole = whole && !slices.ContainsFunc(in.records, func(h record.Head) bool { return !reader.MayRead(h.Key, h.RestrictedTo()) })
	if whole && in.job != nil {
		r.Change = &in.change
	} else {
		r.Content = proposal.Content{}
	}
	switch {
	case in.job == nil, p.Preview != nil && !whole:
		return r, nil
	case p.Preview != nil:
		err := json.Unmarshal(p.Preview, &r.Preview)
		if r.Execution = in.execution.For(&reader.Caller); r.Execution != nil && err == nil {
			r.Preview.Sections = slices.Insert(r.Preview.Sections, 0, r.Execution.Section())
			if r.Execution.State == execution.Unknown {
				r.Preview.Warnings = append(r.Preview.Warnings, "This was started, and nobody knows how it ended.")
			}
		}
		return r, err
	}
	j, err := in.judge(reader, &in.change, in.job)
	if err != nil {
		return nil, err
	}
	if whole {
		r.Preview = new(j.preview())
	}
	if p.State != proposal.Pending {
		return r, nil
	}
	if whole {
		r.Plan = &j.plan
	}
	r.Digest, r.Now, r.NeedsOverwrite = p.DigestOn(j.plan.Base), j.decision, j.plan.Conflict
	r.Needed, r.OtherPerson, r.Approvals = j.needed(), j.rules.OtherPerson, in.standing(j, r.Digest)
	r.MayApprove = !reader.IsAgent() && j.counts(reader.Person)
	r.MayReject = !reader.IsAgent() && j.plan.MayApprove(reader.Person)
	switch {
	case in.obstacle != nil:
		r.Obstacle = in.obstacle.Error()
	case j.decision.Barred():
		r.Obstacle = j.decision.Because().Sentence(reader.Org.Name)
	case j.plan.Invalid != nil:
		r.Obstacle = j.plan.Invalid.Error()
	}
	return r, nil
}
