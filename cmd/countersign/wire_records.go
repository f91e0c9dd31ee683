package main

import (
	"context"

	"countersign/internal/browse"
)

func (a *app) wireRecords() error {
	a.loops = append(a.loops, func(ctx context.Context) { browse.KeepIndex(ctx, a.db.Agents, a.log) })
	a.console.MountRecords(a.browser)
	return nil
}
