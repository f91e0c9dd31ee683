package policy

import "slices"

// This file is the decision table written a second time, from its specification and in its words.

// known gives a stored value, or the first of the known ones, which is the strictest, if it is not among them.
func known[T ~string](value T, strictestFirst ...string) string {
	if slices.Contains(strictestFirst, string(value)) {
		return string(value)
	}
	return strictestFirst[0]
}

type row struct {
	code    Because
	holds   bool
	outcome Outcome
}

func agentRows(f *Facts) []row {
	scope := known(f.Scope, "read", "propose", "write")
	capability := known(f.Capability, "none", "read", "propose", "write")
	setting := known(f.Posting, "review_only", "review", "autopilot")
	choice := known(f.Choice, "review", "none", "autopilot")
	mode := known(f.WriteMode, "ask_first", "creates_only", "normal")
	shape := known(f.Shape, "stale-edit", "taken-address", "replaces-doc", "delete", "new-doc", "current-edit", "none")

	effects := f.Effects
	if effects == 0 || effects&^AllEffects != 0 {
		effects = AllEffects
	}
	final := effects&EffectFinal != 0
	posting := choice
	if choice == "none" || setting == "review_only" {
		posting = known(setting, "review", "autopilot")
	}
	var through Effects
	switch mode {
	case "normal":
		// Row 14 holds back the other effects whatever the mode, so the mode is not among what would have to change.
		through = AllEffects
	case "creates_only":
		through = EffectCreate
	}
	heldByMode := effects&^through != 0
	lifted := f.Rules&MatchAgentAllow != 0 || f.Rules&MatchOrgAllow != 0 && f.FollowsDefault
	const asking = EffectDestructive | EffectAdministrative | EffectScope | EffectSchema | EffectStructure | EffectGate

	return []row{
		{"permission", !f.Permitted, Refused},
		{"read-only", scope == "read", Refused},
		{"capability", capability == "none" || capability == "read" || !f.Granted, Refused},
		{"never-rule", neverMatches(f), Refused},
		{"person-only", !f.OpenToAgents, Refused},
		{"posted", !f.SparesPosted, Refused},
		{"accepted-text", !f.SparesAccepted, Refused},
		{"autopilot-forbidden", final && choice == "autopilot" && setting == "review_only", Refused},
		{"unchanged", f.Unchanged, Applied},
		{"approved", f.Approved, Applied},
		{"agent-writes-off", f.AgentWrites != "on", Proposed},
		{"write-policy", known(f.WritePolicy, "review", "conflicts") == "review", Proposed},
		{"propose-only", scope == "propose", Proposed},
		{"folder", capability == "propose", Proposed},
		{"always-asks", effects&asking != 0 || shape == "delete", Proposed},
		{"above-open", known(f.Visibility, "restricted", "open") == "restricted", Proposed},
		{"taken-address", shape == "taken-address", Proposed},
		{"replaces-doc", shape == "replaces-doc", Proposed},
		{"stale-edit", shape == "stale-edit", Proposed},
		{"untrusted-origin", !f.Trusted, Proposed},
		{"approval-required", final && posting == "review", Proposed},
		{"ask-rule", f.Rules&MatchAsk != 0, Proposed},
		{"ask-first", heldByMode && !lifted && mode == "ask_first", Proposed},
		{"creates-only", heldByMode && !lifted && mode == "creates_only", Proposed},
		{"session-budget", !f.BudgetLeft, Proposed},
		{"daily-limit", !f.DailyLeft, Proposed},
		{"allow-rule", heldByMode, Applied},
		{"write-mode", true, Applied},
	}
}

func neverMatches(f *Facts) bool { return f.Rules&MatchNever != 0 || f.Rules&RulesChecked == 0 }

func rowsFor(f *Facts) []row {
	switch {
	case f.ByPerson:
		return []row{
			{"permission", !f.Permitted, Refused}, {"posted", !f.SparesPosted, Refused},
			{"unchanged", f.Unchanged, Applied}, {"person", true, Applied},
		}
	case f.OnlyReads:
		return []row{
			{"permission", !f.Permitted, Refused}, {"capability", !f.Granted, Refused},
			{"never-rule", neverMatches(f), Refused}, {"read", true, Applied},
		}
	}
	return agentRows(f)
}

// expected gives the outcome, and the deciding code followed by every other that refuses the change or makes it wait.
func expected(f *Facts) (Outcome, []Because) {
	holding := slices.DeleteFunc(rowsFor(f), func(r row) bool { return !r.holds })
	deciding, ordinary := holding[0], len(holding)
	if slices.ContainsFunc(holding, func(r row) bool { return r.outcome == Proposed }) {
		if !f.NotRejected {
			holding = append(holding, row{"already-rejected", true, Refused})
		}
		if !f.QueueHasRoom {
			holding = append(holding, row{"queue-full", true, Refused})
		}
	}
	if deciding.outcome == Proposed && len(holding) > ordinary {
		deciding = holding[ordinary]
	}
	codes := []Because{deciding.code}
	for _, r := range holding {
		if r != deciding && r.outcome != Applied {
			codes = append(codes, r.code)
		}
	}
	return deciding.outcome, codes
}
