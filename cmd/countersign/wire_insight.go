package main

import (
	"countersign/internal/policyfile"
	"countersign/internal/seal"
)

func (a *app) wireInsight() error {
	sealer, err := seal.New(a.db.Agents, a.key, a.log)
	if err != nil {
		return err
	}
	a.loops = append(a.loops, sealer.Run)
	a.targets[policyfile.Op] = policyfile.Target(a.targets)
	a.api.MountSeal(sealer)
	a.api.MountPolicyFile()
	a.console.MountActivity(a.trail, sealer)
	a.console.MountInsights(a.browser)
	return nil
}
