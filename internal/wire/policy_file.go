package wire

import (
	"countersign/internal/policyfile"
	"countersign/internal/replay"
)

// PolicyFile is an org's policy as YAML.
type PolicyFile struct {
	YAML string `json:"yaml"`
}

// PolicyDiff is what a policy file changes.
type PolicyDiff struct {
	Changes []policyfile.Step `json:"changes"`
	Replay  *replay.Report    `json:"replay,omitzero" doc:"What they would have done to the last 30 days. Left out once they are applied."`
}
