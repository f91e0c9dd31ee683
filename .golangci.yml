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
      # A package imports only from layers below its own. Each rule closes one
      # layer to itself and to all below it. Tests may import upward.
      rules:
        policy-is-pure:
          list-mode: strict
          files: ["**/internal/policy/*.go", "!$test"]
          allow: [$gostd]
        no-sql-in-doors-or-views:
          list-mode: lax
          files: ["**/web/*/*.go", "**/views/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: SQL belongs to the nouns}
            - {pkg: database/sql, desc: SQL belongs to the nouns}
        doors:
          list-mode: lax
          files:
            - "**/web/*/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/web$, desc: not below the doors}
            - {pkg: countersign/web/console$, desc: not below the doors}
            - {pkg: countersign/web/api$, desc: not below the doors}
            - {pkg: countersign/web/mcp$, desc: not below the doors}
            - {pkg: countersign/web/oauth$, desc: not below the doors}
        web:
          list-mode: lax
          files:
            - "**/views/**"
            - "**/internal/**"
            - "!$test"
          deny:
            - {pkg: countersign/web, desc: web is above}
        views:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
          deny:
            - {pkg: countersign/views, desc: views are above}
        commands:
          list-mode: lax
          files:
            - "**/internal/{transfer,quickconnect,bridge,demo}/*.go"
            - "**/internal/client/*.go"
            - "**/internal/wire/*.go"
            - "**/internal/{review,undo,replay,dispatch,notify,seal,browse,mint,status,members,policyfile,suggest,activity}/*.go"
            - "**/internal/gate/*.go"
            - "**/internal/access/*.go"
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/transfer$, desc: not a lower layer}
            - {pkg: countersign/internal/quickconnect$, desc: not a lower layer}
            - {pkg: countersign/internal/bridge$, desc: not a lower layer}
            - {pkg: countersign/internal/demo$, desc: not a lower layer}
        client:
          list-mode: lax
          files:
            - "**/internal/wire/*.go"
            - "**/internal/{review,undo,replay,dispatch,notify,seal,browse,mint,status,members,policyfile,suggest,activity}/*.go"
            - "**/internal/gate/*.go"
            - "**/internal/access/*.go"
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/client$, desc: not a lower layer}
        wire:
          list-mode: lax
          files:
            - "**/internal/{review,undo,replay,dispatch,notify,seal,browse,mint,status,members,policyfile,suggest,activity}/*.go"
            - "**/internal/gate/*.go"
            - "**/internal/access/*.go"
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/wire$, desc: not a lower layer}
        work:
          list-mode: lax
          files:
            - "**/internal/{review,undo,replay,dispatch,notify,seal,browse,mint,status,members,policyfile,suggest,activity}/*.go"
            - "**/internal/gate/*.go"
            - "**/internal/access/*.go"
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/review$, desc: not a lower layer}
            - {pkg: countersign/internal/undo$, desc: not a lower layer}
            - {pkg: countersign/internal/replay$, desc: not a lower layer}
            - {pkg: countersign/internal/dispatch$, desc: not a lower layer}
            - {pkg: countersign/internal/notify$, desc: not a lower layer}
            - {pkg: countersign/internal/seal$, desc: not a lower layer}
            - {pkg: countersign/internal/browse$, desc: not a lower layer}
            - {pkg: countersign/internal/mint$, desc: not a lower layer}
            - {pkg: countersign/internal/status$, desc: not a lower layer}
            - {pkg: countersign/internal/members$, desc: not a lower layer}
            - {pkg: countersign/internal/policyfile$, desc: not a lower layer}
            - {pkg: countersign/internal/suggest$, desc: not a lower layer}
            - {pkg: countersign/internal/activity$, desc: not a lower layer}
        gate:
          list-mode: lax
          files:
            - "**/internal/access/*.go"
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/gate$, desc: not a lower layer}
        access:
          list-mode: lax
          files:
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/access$, desc: not a lower layer}
        nouns:
          list-mode: lax
          files:
            - "**/internal/{account,org,agent,rule,record,proposal,audit,upstream,kind,folder,action,execution,grant,channel}/*.go"
            - "**/internal/change/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/account$, desc: not a lower layer}
            - {pkg: countersign/internal/org$, desc: not a lower layer}
            - {pkg: countersign/internal/agent$, desc: not a lower layer}
            - {pkg: countersign/internal/rule$, desc: not a lower layer}
            - {pkg: countersign/internal/record$, desc: not a lower layer}
            - {pkg: countersign/internal/proposal$, desc: not a lower layer}
            - {pkg: countersign/internal/audit$, desc: not a lower layer}
            - {pkg: countersign/internal/upstream$, desc: not a lower layer}
            - {pkg: countersign/internal/kind$, desc: not a lower layer}
            - {pkg: countersign/internal/folder$, desc: not a lower layer}
            - {pkg: countersign/internal/action$, desc: not a lower layer}
            - {pkg: countersign/internal/execution$, desc: not a lower layer}
            - {pkg: countersign/internal/grant$, desc: not a lower layer}
            - {pkg: countersign/internal/channel$, desc: not a lower layer}
        change:
          list-mode: lax
          files:
            - "**/internal/policy/*.go"
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/change$, desc: not a lower layer}
        policy:
          list-mode: lax
          files:
            - "**/internal/{fault,postgres,textdiff,id,markdown,background,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/policy$, desc: not a lower layer}
        plumbing:
          list-mode: lax
          files:
            - "**/internal/{fault,postgres,textdiff,id,markdown,secret,outbound,throttle}/*.go"
            - "!$test"
          deny:
            - {pkg: countersign/internal/fault$, desc: not a lower layer}
            - {pkg: countersign/internal/postgres$, desc: not a lower layer}
            - {pkg: countersign/internal/textdiff$, desc: not a lower layer}
            - {pkg: countersign/internal/id$, desc: not a lower layer}
            - {pkg: countersign/internal/markdown$, desc: not a lower layer}
            - {pkg: countersign/internal/background$, desc: not a lower layer}
            - {pkg: countersign/internal/secret$, desc: not a lower layer}
            - {pkg: countersign/internal/outbound$, desc: not a lower layer}
            - {pkg: countersign/internal/throttle$, desc: not a lower layer}
