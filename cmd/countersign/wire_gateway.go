package main

import (
	"time"

	"countersign/internal/execution"
)

type gatewayFlags struct{}

func (a *app) wireGateway() error {
	a.sweep("lapse-executions", 5*time.Second, execution.QueueLapse)
	return nil
}
