package review

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

var literalGlob = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]")

// RuleFor is the narrow Allow rule for changes like this one: the same agent and op, on the same tool,
// or on the same kind directly in the same folder. It is nil unless the reader may add it and it would lift the wait.
func RuleFor(view *access.View, r *gate.Request) *rule.Rule {
	if r.Plan == nil || !view.Person.Administers() || !r.MayApprove || r.Obstacle != "" ||
		slices.ContainsFunc(r.Now.Holds(), func(b policy.Because) bool { return b != policy.BecauseAskFirst && b != policy.BecauseCreatesOnly }) {
		return nil
	}
	main := r.Plan.Touches[len(r.Plan.Touches)-1]
	allow := rule.Rule{Verdict: rule.Allow, Agent: r.Agent, Op: r.Change.Op, Kind: literalGlob.Replace(main.Kind), Tool: literalGlob.Replace(main.Tool)}
	if main.Path != "" {
		folder, _ := path.Split(r.Change.Path)
		allow.Path = literalGlob.Replace(folder) + "*"
	}
	if allow.Check() != nil || allow.Path == "" && allow.Tool == "" {
		return nil
	}
	compiled := rule.Compile([]rule.Rule{allow})
	for i := range r.Plan.Touches {
		if compiled.Match(r.Agent, &r.Plan.Touches[i], view.Now, nil)&policy.MatchAgentAllow == 0 {
			return nil
		}
	}
	return &allow
}

// ApproveAndAllow approves a Request and then adds its RuleFor, which ends after lasting, or never if that is zero.
func (q *Queue) ApproveAndAllow(ctx context.Context, credential access.Credential, approval gate.Approval, lasting time.Duration) (change.Answer, error) {
	view, err := q.reader.Read(ctx, credential, nil)
	if err != nil {
		return change.Answer{}, err
	}
	r, err := q.gate.Inspect(ctx, view, approval.Proposal)
	if err != nil {
		return change.Answer{}, err
	}
	allow := RuleFor(view, r)
	if allow == nil || r.Digest != approval.Digest {
		return change.Answer{}, fault.Conflict(gate.CodeStaleDigest, "That rule is not on offer for this Request as it now stands, so nothing was done.")
	}
	answer, err := q.gate.Approve(ctx, credential, approval)
	if err != nil || answer.Status != policy.Applied {
		return answer, err
	}
	if lasting > 0 {
		allow.EndsAt = new(view.Now.Add(lasting))
	}
	_, err = q.gate.Do(ctx, credential, change.With(change.OpSetRule, rule.Patch{Rule: *allow}))
	if e := fault.OfRequest(err); e != nil {
		err = fault.New(e.Status, e.Code, "The Request is approved, but the rule was not added. %s", e.Message)
	}
	return answer, err
}
