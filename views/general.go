package views

import "countersign/internal/policy"

// GeneralSettings is the first page of Settings.
type GeneralSettings struct {
	Administration
	WritePolicy  policy.WritePolicy
	Writers      int              // active connections whose scope is write
	PostingHolds []policy.Because // what would still stop a usual agent's posting under Autopilot
}

// orgSwitch is the words and the diagram of Agent writes or Verification.
type orgSwitch struct {
	name, label string
	positions   policy.Scale[policy.Switch]
	sentences   map[policy.Switch]string
	flow        func(policy.Switch) flow
}

var (
	agentWritesSwitch = orgSwitch{"agent_writes", "Agent writes", policy.AgentWritesScale, map[policy.Switch]string{
		policy.Off: "No agent's change lands unless a person approves it in Review.",
		policy.On:  "Agents with write access change records directly, with Undo. Deletions and conflicts still wait in Review.",
	}, agentWritesFlow}
	verificationSwitch = orgSwitch{"verification", "Verification", policy.VerificationScale, map[policy.Switch]string{
		policy.On:  "What an agent writes directly is marked Unverified, and listed in Review until a person verifies or undoes it.",
		policy.Off: "What an agent writes directly carries no mark and is not listed for checking.",
	}, verificationFlow}
)

func (s orgSwitch) options() []Option {
	var options []Option
	for _, position := range s.positions {
		options = append(options, Option{Value: string(position), Label: positionLabel(position), Sentence: s.sentences[position]})
	}
	return options
}

func positionLabel(position policy.Switch) string {
	if position == policy.On {
		return "On"
	}
	return "Off"
}

func orgPostingOptions() []Option {
	return []Option{
		option(policy.PostingReview, "Each posting waits for approval, unless its connection was given autopilot."),
		option(policy.PostingAutopilot, "Agents post with no approval."),
		option(policy.PostingReviewOnly, "Every posting waits for approval. Autopilot is refused."),
	}
}

func (s GeneralSettings) limitField(name, label, hint string) Field {
	return Field{Name: name, Label: label, Hint: hint, Placeholder: "None", Numeric: true, Disabled: !s.Person.Administers()}
}
