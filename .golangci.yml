version: "2"

run:
  build-tags: [interop]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [countersign]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      check-type-assertions: true
      exclude-functions: [(github.com/jackc/pgx/v5.Tx).Rollback]
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,*testing.B,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: file-length-limit
          arguments: [{max: 400}]
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
    depguard:
      # From the bottom up. A package imports only from layers below its own; tests may import upward.
      rules:
        pause:
          files: ["**/internal/pause/*.go"]
          list-mode: strict
          allow: [$gostd]
        plumbing:
          files: ["**/internal/{atomicfile,fault,fulltext,id,logging,loopback,mail,markdown,outbound,postgres,secret,textdiff,throttle}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/, desc: not a lower layer}]
          allow: [countersign/migrations$, countersign/internal/pause$]
        on-plumbing:
          files: ["**/internal/{background,once,ratelimit}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/, desc: not a lower layer}]
          allow: [
            countersign/internal/atomicfile$, countersign/internal/fault$, countersign/internal/fulltext$, countersign/internal/id$,
            countersign/internal/logging$, countersign/internal/loopback$, countersign/internal/mail$, countersign/internal/markdown$, countersign/internal/outbound$,
            countersign/internal/pause$, countersign/internal/postgres$, countersign/internal/secret$, countersign/internal/textdiff$, countersign/internal/throttle$]
        policy:
          files: ["**/internal/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        change:
          files: ["**/internal/change/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/, desc: not a lower layer}]
          allow: [
            countersign/internal/atomicfile$, countersign/internal/fault$, countersign/internal/fulltext$, countersign/internal/id$,
            countersign/internal/logging$, countersign/internal/loopback$, countersign/internal/mail$, countersign/internal/markdown$, countersign/internal/outbound$,
            countersign/internal/pause$, countersign/internal/postgres$, countersign/internal/secret$, countersign/internal/textdiff$, countersign/internal/throttle$,
            countersign/internal/background$, countersign/internal/once$, countersign/internal/ratelimit$, countersign/internal/policy$]
        nouns:
          files: ["**/internal/{account,action,agent,audit,channel,execution,folder,grant,kind,org,proposal,record,rule,upstream}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/, desc: not a lower layer}]
          allow: [
            countersign/internal/atomicfile$, countersign/internal/fault$, countersign/internal/fulltext$, countersign/internal/id$,
            countersign/internal/logging$, countersign/internal/loopback$, countersign/internal/mail$, countersign/internal/markdown$, countersign/internal/outbound$,
            countersign/internal/pause$, countersign/internal/postgres$, countersign/internal/secret$, countersign/internal/textdiff$, countersign/internal/throttle$,
            countersign/internal/background$, countersign/internal/once$, countersign/internal/ratelimit$, countersign/internal/policy$, countersign/internal/change$]
        access:
          files: ["**/internal/access/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/access$}, {pkg: countersign/internal/gate$}, {pkg: countersign/internal/activity$},
            {pkg: countersign/internal/browse$}, {pkg: countersign/internal/claim$}, {pkg: countersign/internal/dispatch$},
            {pkg: countersign/internal/invite$}, {pkg: countersign/internal/mint$}, {pkg: countersign/internal/notify$},
            {pkg: countersign/internal/policyfile$}, {pkg: countersign/internal/replay$}, {pkg: countersign/internal/review$},
            {pkg: countersign/internal/seal$}, {pkg: countersign/internal/setup$}, {pkg: countersign/internal/status$},
            {pkg: countersign/internal/suggest$}, {pkg: countersign/internal/undo$}, {pkg: countersign/internal/authority$},
            {pkg: countersign/internal/wire$}, {pkg: countersign/internal/client$}, {pkg: countersign/internal/clientconfig$},
            {pkg: countersign/internal/quickconnect$}, {pkg: countersign/internal/bridge$}, {pkg: countersign/internal/demo$},
            {pkg: countersign/internal/transfer$}, {pkg: countersign/views}, {pkg: countersign/web}]
        gate:
          files: ["**/internal/gate/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/gate$}, {pkg: countersign/internal/activity$}, {pkg: countersign/internal/browse$},
            {pkg: countersign/internal/claim$}, {pkg: countersign/internal/dispatch$}, {pkg: countersign/internal/invite$},
            {pkg: countersign/internal/mint$}, {pkg: countersign/internal/notify$}, {pkg: countersign/internal/policyfile$},
            {pkg: countersign/internal/replay$}, {pkg: countersign/internal/review$}, {pkg: countersign/internal/seal$},
            {pkg: countersign/internal/setup$}, {pkg: countersign/internal/status$}, {pkg: countersign/internal/suggest$},
            {pkg: countersign/internal/undo$}, {pkg: countersign/internal/authority$}, {pkg: countersign/internal/wire$},
            {pkg: countersign/internal/client$}, {pkg: countersign/internal/clientconfig$}, {pkg: countersign/internal/quickconnect$},
            {pkg: countersign/internal/bridge$}, {pkg: countersign/internal/demo$}, {pkg: countersign/internal/transfer$},
            {pkg: countersign/views}, {pkg: countersign/web}]
        work:
          files: ["**/internal/{activity,browse,claim,dispatch,invite,mint,notify,policyfile,replay,review,seal,setup,status,suggest,undo}/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/activity$}, {pkg: countersign/internal/browse$}, {pkg: countersign/internal/claim$},
            {pkg: countersign/internal/dispatch$}, {pkg: countersign/internal/invite$}, {pkg: countersign/internal/mint$},
            {pkg: countersign/internal/notify$}, {pkg: countersign/internal/policyfile$}, {pkg: countersign/internal/replay$},
            {pkg: countersign/internal/review$}, {pkg: countersign/internal/seal$}, {pkg: countersign/internal/setup$},
            {pkg: countersign/internal/status$}, {pkg: countersign/internal/suggest$}, {pkg: countersign/internal/undo$},
            {pkg: countersign/internal/authority$}, {pkg: countersign/internal/wire$}, {pkg: countersign/internal/client$},
            {pkg: countersign/internal/clientconfig$}, {pkg: countersign/internal/quickconnect$}, {pkg: countersign/internal/bridge$},
            {pkg: countersign/internal/demo$}, {pkg: countersign/internal/transfer$}, {pkg: countersign/views}, {pkg: countersign/web}]
        wire:
          files: ["**/internal/{authority,wire}/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/authority$}, {pkg: countersign/internal/wire$}, {pkg: countersign/internal/client$},
            {pkg: countersign/internal/clientconfig$}, {pkg: countersign/internal/quickconnect$}, {pkg: countersign/internal/bridge$},
            {pkg: countersign/internal/demo$}, {pkg: countersign/internal/transfer$}, {pkg: countersign/views}, {pkg: countersign/web}]
        client:
          files: ["**/internal/{client,clientconfig,quickconnect}/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/client$}, {pkg: countersign/internal/clientconfig$}, {pkg: countersign/internal/quickconnect$},
            {pkg: countersign/internal/bridge$}, {pkg: countersign/internal/demo$}, {pkg: countersign/internal/transfer$},
            {pkg: countersign/views}, {pkg: countersign/web}]
        commands:
          files: ["**/internal/{bridge,demo,transfer}/*.go", "!$test"]
          list-mode: lax
          deny: [
            {pkg: countersign/internal/bridge$}, {pkg: countersign/internal/demo$}, {pkg: countersign/internal/transfer$},
            {pkg: countersign/views}, {pkg: countersign/web}]
        views:
          files: ["**/views/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/web}, {pkg: github.com/jackc/pgx, desc: SQL belongs to the nouns}]
        doors:
          files: ["**/web/*/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: countersign/web}, {pkg: github.com/jackc/pgx, desc: SQL belongs to the nouns}]
