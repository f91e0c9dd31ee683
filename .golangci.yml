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
      # From the top down. Each rule closes one layer to all but the layers above it, which "files" leaves out.
      # So a package that is in no layer can import none. Tests and their helpers may import anything.
      rules:
        tests:
          files: [$all, "!$test", &tests "!**/{e2e/*,changetest,pgtest}/*.go"]
          deny: [{pkg: countersign/e2e}, {pkg: countersign/internal/change/changetest}, {pkg: countersign/internal/postgres/pgtest}]
        doors:
          files: [$all, "!$test", *tests, &cmd "!**/cmd/countersign/*.go"]
          deny: [{pkg: countersign/web}]
        pages:
          files: [$all, "!$test", *tests, *cmd, &doors "!**/{web,web/*}/*.go"]
          deny: [{pkg: countersign/views}]
        commands:
          files: [$all, "!$test", *tests, *cmd, *doors, &pages "!**/views/*.go"]
          deny: [{pkg: countersign/internal/bridge}, {pkg: countersign/internal/demo}, {pkg: countersign/internal/transfer}, {pkg: countersign/static}]
        client:
          files: [$all, "!$test", *tests, *cmd, *doors, *pages, &commands "!**/internal/{bridge,demo,transfer}/*.go"]
          deny: [{pkg: countersign/internal/client}, {pkg: countersign/internal/clientconfig}, {pkg: countersign/internal/quickconnect}]
        wire:
          files: [$all, "!$test", *tests, *cmd, *doors, *pages, *commands, &client "!**/internal/{client,clientconfig,quickconnect}/*.go"]
          deny: [{pkg: countersign/internal/authority}, {pkg: countersign/internal/wire}]
        work:
          files: [$all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, &wire "!**/internal/{authority,wire}/*.go"]
          deny: [
            {pkg: countersign/internal/activity}, {pkg: countersign/internal/browse}, {pkg: countersign/internal/claim},
            {pkg: countersign/internal/dispatch}, {pkg: countersign/internal/invite}, {pkg: countersign/internal/mint},
            {pkg: countersign/internal/notify}, {pkg: countersign/internal/policyfile}, {pkg: countersign/internal/replay},
            {pkg: countersign/internal/review}, {pkg: countersign/internal/seal}, {pkg: countersign/internal/setup},
            {pkg: countersign/internal/status}, {pkg: countersign/internal/suggest}, {pkg: countersign/internal/undo}]
        gate:
          files: [
            $all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire,
            &work "!**/internal/{activity,browse,claim,dispatch,invite,mint,notify,policyfile,replay,review,seal,setup,status,suggest,undo}/*.go"]
          deny: [{pkg: countersign/internal/gate}]
        access:
          files: [$all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, &gate "!**/internal/gate/*.go"]
          deny: [{pkg: countersign/internal/access}]
        nouns:
          files: [$all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, *gate, &access "!**/internal/access/*.go"]
          deny: [
            {pkg: countersign/internal/account}, {pkg: countersign/internal/action}, {pkg: countersign/internal/agent},
            {pkg: countersign/internal/audit}, {pkg: countersign/internal/channel}, {pkg: countersign/internal/execution},
            {pkg: countersign/internal/folder}, {pkg: countersign/internal/grant}, {pkg: countersign/internal/kind}, {pkg: countersign/internal/org},
            {pkg: countersign/internal/proposal}, {pkg: countersign/internal/record}, {pkg: countersign/internal/rule},
            {pkg: countersign/internal/upstream}]
        change:
          files: [
            $all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, *gate, *access,
            &nouns "!**/internal/{account,action,agent,audit,channel,execution,folder,grant,kind,org,proposal,record,rule,upstream}/*.go"]
          deny: [{pkg: countersign/internal/change}]
        policy:
          files: [
            $all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, *gate, *access, *nouns,
            &change "!**/internal/change/*.go"]
          deny: [{pkg: countersign/internal/policy}]
        on-plumbing:
          files: [
            $all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, *gate, *access, *nouns, *change,
            &policy "!**/internal/policy/*.go"]
          deny: [{pkg: countersign/internal/background}, {pkg: countersign/internal/once}, {pkg: countersign/internal/ratelimit}]
        plumbing:
          files: [
            $all, "!$test", *tests, *cmd, *doors, *pages, *commands, *client, *wire, *work, *gate, *access, *nouns, *change, *policy,
            &on-plumbing "!**/internal/{background,once,ratelimit}/*.go"]
          deny: [
            {pkg: countersign/internal/atomicfile}, {pkg: countersign/internal/fault}, {pkg: countersign/internal/fulltext},
            {pkg: countersign/internal/id}, {pkg: countersign/internal/logging}, {pkg: countersign/internal/loopback},
            {pkg: countersign/internal/mail}, {pkg: countersign/internal/markdown}, {pkg: countersign/internal/outbound},
            {pkg: countersign/internal/postgres}, {pkg: countersign/internal/secret}, {pkg: countersign/internal/textdiff},
            {pkg: countersign/internal/throttle}]
        standard-library-only:
          files: ["**/internal/{pause,policy}/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        no-sql:
          files: ["**/{views,web,web/*}/*.go", "!$test"]
          deny: [{pkg: github.com/jackc/pgx, desc: SQL belongs to the nouns}]
