package main

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"countersign/internal/change"
	"countersign/internal/dispatch"
	"countersign/internal/execution"
	"countersign/internal/upstream"
)

type gatewayFlags struct {
	Upstreams       string        `env:"COUNTERSIGN_UPSTREAMS" placeholder:"FILE" help:"A JSON file of stdio MCP servers that orgs may add as upstreams."`
	UpstreamTimeout time.Duration `env:"COUNTERSIGN_UPSTREAM_TIMEOUT" default:"5m" help:"How long a call to an upstream may take. One that an agent waits for gets 50s at most."`
}

func (a *app) wireGateway() (err error) {
	config := dispatch.Config{
		DB: a.db.DB, Reader: a.reader, Gate: a.gate, Listener: a.listener, Key: a.key, Outbound: a.outbound,
		Timeout: a.flags.UpstreamTimeout, Stopping: a.stopping, BaseURL: a.baseURL, Version: version(), Log: a.log,
	}
	if config.Timeout <= 0 {
		return errors.New("--upstream-timeout must be more than zero, such as 5m")
	}
	if a.flags.Upstreams != "" {
		if config.Commands, err = upstream.ReadCommands(a.flags.Upstreams); err != nil {
			return fmt.Errorf("--upstreams: %w", err)
		}
	}
	gateway := dispatch.New(config)
	a.targets[change.OpCall] = dispatch.Target
	maps.Copy(a.targets, upstream.Targets())
	a.loops = append(a.loops, gateway.Run)
	a.sweep("lapse-executions", 15*time.Second, execution.QueueLapse)
	a.sweep("forget-calls", time.Minute, execution.QueueForgetCalls)

	a.mcp.Forward(gateway)
	a.api.MountUpstreams(gateway)
	a.console.MountUpstreams(gateway)
	return nil
}
