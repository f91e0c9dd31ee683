package main

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/activity"
	"countersign/internal/agent"
	"countersign/internal/background"
	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/folder"
	"countersign/internal/gate"
	"countersign/internal/kind"
	"countersign/internal/mint"
	"countersign/internal/org"
	"countersign/internal/outbound"
	"countersign/internal/postgres"
	"countersign/internal/proposal"
	"countersign/internal/record"
	"countersign/internal/review"
	"countersign/internal/rule"
	"countersign/internal/secret"
	"countersign/internal/undo"
	"countersign/web"
	"countersign/web/api"
	"countersign/web/console"
	"countersign/web/mcp"
)

// app is the server's parts, for wiring only. Each wire_ file joins one area to them.
type app struct {
	flags    *serverFlags
	db       *database
	baseURL  string
	log      *slog.Logger
	stopping <-chan struct{}

	key        *secret.Key
	outbound   *outbound.Guard
	listener   *postgres.Listener
	background *background.Runner
	// loops run from the start of the server until their context ends.
	loops []func(ctx context.Context)

	accounts *account.Store
	reader   *access.Reader
	targets  change.Targets
	gate     *gate.Gate
	minter   *mint.Minter
	undoer   *undo.Undoer
	browser  *browse.Browser
	queue    *review.Queue
	trail    *activity.Trail

	metrics *prometheus.Registry // nil unless the operator asks for metrics
	echo    *echo.Echo
	api     *api.API
	mcp     *mcp.Door
	console *console.Console
}

// coreTargets is the table from op to target. An area that brings targets adds them while it is wired.
func coreTargets() change.Targets {
	targets := change.Targets{
		change.OpAsk:           proposal.AskTarget,
		change.OpSetSetting:    org.SettingsTarget,
		change.OpSetMember:     org.MemberTarget,
		change.OpSetAgent:      agent.Target,
		change.OpSetConnection: agent.ConnectionTarget,
		change.OpResetBudget:   agent.ConnectionTarget,
		change.OpRevoke:        agent.ConnectionTarget,
		change.OpSetRule:       rule.Target,
		change.OpSetFolder:     folder.Target,
		change.OpDefineKind:    kind.Target,
	}
	maps.Copy(targets, record.Targets())
	return targets
}

func newApp(ctx context.Context, flags *serverFlags, db *database, baseURL string, log *slog.Logger) (a *app, err error) {
	a = &app{flags: flags, db: db, baseURL: baseURL, log: log, stopping: ctx.Done(), targets: coreTargets()}
	if a.key, err = db.secretKey(); err != nil {
		return nil, err
	}
	if first, err := db.NoteKey(ctx, a.key.Fingerprint()); err != nil {
		return nil, err
	} else if !first {
		log.WarnContext(ctx, "this database was first served with another secret key, so the secrets stored with that one will not open; "+
			"give every server the same "+secret.FileName+" or "+keyVariable)
	}
	a.outbound = outbound.NewGuard(flags.AllowPrivate)
	a.listener = postgres.NewListener(db.url, proposal.Channel)
	a.loops = append(a.loops, a.listener.Run)
	if a.background, err = background.New(ctx, db.DB, log); err != nil {
		return nil, err
	}
	a.accounts = account.NewStore(db.People)
	a.reader = access.NewReader(db.DB, flags.WritePolicy)
	a.gate = gate.New(a.reader, a.targets, baseURL, log)
	a.minter = mint.New(a.reader, a.gate)
	a.undoer = undo.New(a.reader, a.gate)
	a.browser = browse.New(a.reader)
	a.loops = append(a.loops, func(ctx context.Context) { browse.KeepIndex(ctx, db.Agents, log) })
	a.queue = review.New(a.reader, a.gate, a.listener, a.stopping)
	a.trail = activity.New(a.reader)
	a.wireServer()
	a.sweep("expire-proposals", time.Minute, proposal.QueueExpire)
	a.sweep("forget-tokens", time.Minute, agent.QueueForgetTokens)
	a.sweep("forget-idempotency-keys", time.Minute, gate.QueueForgetKeys)

	for _, wire := range []func() error{
		a.wireAgentDoors, a.wireConsole, a.wireAdministration,
		a.wireConnect, a.wireGateway, a.wireNotify, a.wireInsight,
	} {
		if err := wire(); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *app) wireServer() {
	config := web.Config{BaseURL: a.baseURL, Proxies: a.flags.TrustedProxy, ClientTimeout: a.flags.ClientTimeout, Reader: a.reader, Log: a.log}
	if a.flags.AccessLog {
		config.Watchers = append(config.Watchers, web.AccessLog(a.log))
	}
	if a.flags.MetricsListen != "" {
		config.Watchers = append(config.Watchers, a.measure())
	}
	a.echo = web.New(config)
	web.MountHealth(a.echo, a.db.People.Ping)
}

func (a *app) wireAgentDoors() (err error) {
	a.api = api.New(a.reader, a.gate, a.baseURL, a.log)
	a.api.Mount(a.echo)
	a.api.MountChanges()
	a.api.MountRecords(a.browser)
	a.api.MountProposals(a.queue)
	a.api.MountSettings()
	a.api.MountTokens(a.minter, a.undoer)
	a.api.MountAgents()
	a.api.MountAudit(a.trail)

	a.mcp, err = mcp.New(mcp.Config{
		Reader: a.reader, Gate: a.gate, Browser: a.browser, Queue: a.queue, BaseURL: a.baseURL, Version: version(), Log: a.log,
	})
	if err == nil {
		a.mcp.Mount(a.echo)
	}
	return err
}

// sweep sends some housekeeping SQL at intervals.
func (a *app) sweep(name string, interval time.Duration, queue func(b *change.Batch)) {
	a.background.Every(name, interval, func(ctx context.Context) error { return postgres.Send(ctx, a.db.Agents, queue) })
}

// startWork starts what runs behind the requests. It outlasts ctx, so that requests can finish first.
func (a *app) startWork(ctx context.Context) (stop func(), err error) {
	ctx = context.WithoutCancel(ctx)
	if err := a.background.Start(ctx); err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	for _, loop := range a.loops {
		loops.Go(func() { loop(running) })
	}
	return func() {
		cancel()
		if err := a.background.Stop(ctx); err != nil {
			a.log.ErrorContext(ctx, "stop background work", "error", err)
		}
		loops.Wait()
	}, nil
}
