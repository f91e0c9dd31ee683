package access

import (
	"slices"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// View is an authenticated caller and all that a decision about them needs. It lasts for one request.
type View struct {
	change.Caller
	*Compiled
	WritePolicy policy.WritePolicy

	policyVersion int64
	useIsDue      bool
}

// As returns the same org's view for another caller, such as the agent behind a proposal or a "what if".
func (v *View) As(caller change.Caller) *View {
	caller.Now = v.Now
	return &View{Caller: caller, Compiled: v.Compiled, WritePolicy: v.WritePolicy}
}

// Scene is what a job may know of the view.
func (v *View) Scene() *change.Scene { return &change.Scene{Caller: &v.Caller, Kinds: v.Kinds} }

// Capability is what agents may do at a path. Where there is no path, no folder holds them back.
func (v *View) Capability(path change.PathKey) policy.Capability {
	if path == "" {
		return policy.CapabilityWrite
	}
	return v.Folders.Capability(path, v.Org.DefaultCapability)
}

// MayRead is the one read check: role, visibility and folder capability.
func (v *View) MayRead(path change.PathKey, restrictedTo id.Account) bool {
	return v.Person.MaySee(restrictedTo) && (!v.IsAgent() || v.Capability(path).Readable())
}

// MayReadAll applies the read check to everything that a change touches.
func (v *View) MayReadAll(touches []change.Touch) bool {
	return !slices.ContainsFunc(touches, func(t change.Touch) bool { return !v.MayRead(t.Path, t.RestrictedTo) })
}

// EffectiveScope is what the caller's connection acts as now.
func (v *View) EffectiveScope() policy.Scope { return v.Connection.Scope.Effective(v.Org.AgentWrites) }

// Facts are the facts about one touched thing, for a change that is new, trusted and not approved.
// found, which may be nil, collects the rules that match.
func (v *View) Facts(t *change.Touch, found *rule.Found) policy.Facts {
	facts := policy.Facts{
		ByPerson:     !v.IsAgent(),
		Permitted:    t.Permits(v.Person),
		SparesPosted: !t.AltersPosted,
		Effects:      t.Effects,
	}
	if facts.ByPerson {
		return facts
	}
	org, agent := &v.Org.Settings, &v.Agent
	facts.Scope = v.Connection.Scope
	facts.Capability = v.Capability(t.Path)
	facts.AgentWrites = org.AgentWrites
	facts.WritePolicy = v.WritePolicy
	facts.Posting = org.AgentPosting
	facts.Choice = v.Choice
	facts.WriteMode = agent.Mode(org)
	facts.FollowsDefault = agent.WriteMode == ""
	facts.Rules = v.Rules.Match(agent.ID, t, v.Now, found)
	facts.OnlyReads = t.OnlyReads
	facts.Granted = granted(agent, t)
	facts.OpenToAgents = !t.PersonOnly
	facts.SparesAccepted = !t.AltersAccepted
	facts.Trusted = !v.Connection.Untrusted
	facts.BudgetLeft = change.Below(v.Connection.BudgetUsed, agent.Budget(org))
	facts.DailyLeft = change.Below(agent.UsedToday, org.DailyLimit)
	facts.QueueHasRoom = change.Below(agent.Pending, org.PendingLimit)
	facts.NotRejected = true
	if facts.Shape = t.Shape; t.Shape == "" && t.Path == "" {
		facts.Shape = policy.ShapeNone
	}
	if t.RestrictedTo.IsZero() {
		facts.Visibility = policy.Open
	}
	return facts
}

func granted(agent *change.Agent, t *change.Touch) bool {
	return (agent.Posting || !t.Effects.Has(policy.EffectFinal)) &&
		(agent.Administration || !t.Administers && !t.Effects.Has(policy.EffectAdministrative)) &&
		(t.Upstream.IsZero() || slices.Contains(agent.Upstreams, t.Upstream))
}
