package gate

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

// outdated is the job of a stored change that its target no longer accepts, as after a release that checks more.
// It can be read and rejected, and never applied.
type outdated struct {
	proposal *proposal.Proposal
	obstacle error
}

func newOutdated(p *proposal.Proposal, cause error) *outdated {
	reason := "It cannot be read."
	if e := fault.OfRequest(cause); e != nil {
		reason = e.Message
	}
	return &outdated{p, fault.Conflict(CodeCannotApply, "This change is no longer valid, so it can only be rejected: %s", reason)}
}

func (*outdated) Locks() change.Locks { return change.Locks{} }

func (*outdated) Read(*pgx.Batch) {}

// Plan touches what the proposal did. Unless that is a record, a plan, a call or an action, it takes an owner or admin.
func (o *outdated) Plan(*change.Scene) (change.Plan, error) {
	p := o.proposal
	touch := change.Touch{Subject: change.Subject{Effects: policy.EffectGate}, Shape: policy.ShapeNone, Needs: change.Admin, RestrictedTo: p.RestrictedTo}
	if len(p.Records) > 0 || p.Op == change.OpAsk || p.Op == change.OpCall || p.Op == change.OpAction {
		touch.Needs = change.Editor
	}
	touches := make([]change.Touch, max(len(p.Paths), len(p.Records), 1))
	for i := range touches {
		if touches[i] = touch; i < len(p.Paths) {
			touches[i].Path = p.Paths[i]
		}
		if i < len(p.Records) {
			touches[i].Record = p.Records[i]
		}
	}
	return change.Plan{
		Target: p.Target, Summary: p.Summary, Touches: touches, Invalid: o.obstacle,
		Preview: change.OneSection(change.Section{Title: p.Target, Says: "This is what the agent sent.", Rows: change.CompareObjects(nil, p.Stored)}),
	}, nil
}
