package main

import (
	"time"

	"countersign/internal/authority"
	"countersign/internal/grant"
	"countersign/internal/ratelimit"
	"countersign/web/oauth"
)

func (a *app) wireConnect() error {
	door := oauth.Door{Pages: a.console, BaseURL: a.baseURL, Log: a.log, Authority: authority.New(authority.Config{
		Pool: a.db.Agents, Reader: a.reader, Gate: a.gate, Minter: a.minter, Outbound: a.outbound.Client(), Issuer: a.baseURL,
	})}
	door.Mount(a.echo)
	a.api.MountBriefing(a.baseURL, a.mcp.Catalogue)
	a.sweep("expire-oauth", time.Minute, grant.QueueSweep)
	a.sweep("forget-rate-counts", time.Minute, ratelimit.QueueSweep)
	return nil
}
