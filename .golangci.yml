version: "2"

run:
  build-tags: [deploy, hadoop, hosts, manual, monitoring]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, forbidigo, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [capstan/scheduler/schedulertest]}]
    # Imports run only down this list: cmd, cluster, rpc, fsm, scheduler, proto. Nothing imports test.
    depguard:
      rules:
        all:
          files: ["!${base-path}/test/**"]
          deny: [{pkg: capstan/test}]
        cluster:
          files: ["${base-path}/cluster/**"]
          deny: [{pkg: capstan/cmd}]
        rpc:
          files: ["${base-path}/rpc/**"]
          deny: [{pkg: capstan/cmd}, {pkg: capstan/cluster}]
        fsm:
          files: ["${base-path}/fsm/**"]
          deny: [{pkg: capstan/cmd}, {pkg: capstan/cluster}, {pkg: capstan/rpc}]
        scheduler:
          files: ["${base-path}/scheduler/**"]
          deny: [{pkg: capstan/cmd}, {pkg: capstan/cluster}, {pkg: capstan/rpc}, {pkg: capstan/fsm}]
        proto:
          files: ["${base-path}/proto/**"]
          deny: [{pkg: capstan/cmd}, {pkg: capstan/cluster}, {pkg: capstan/rpc}, {pkg: capstan/fsm}, {pkg: capstan/scheduler}]
        pure-scheduler:
          files: ["${base-path}/scheduler/**", "!$test"]
          deny:
            - {pkg: os, desc: the scheduler reaches files only through an fs.FS}
            - {pkg: net$, desc: the scheduler has no network}
            - {pkg: net/http, desc: the scheduler has no network}
            - {pkg: sync, desc: the scheduler has no goroutines}
            - {pkg: google.golang.org/grpc, desc: the scheduler knows no wire}
            - {pkg: capstan/proto/apipb, desc: the scheduler knows no wire}
            - {pkg: github.com/hashicorp, desc: the scheduler knows nothing of Raft or gossip}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$', msg: time comes from the caller}
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: ^(scheduler|fsm)/}
      - {linters: [staticcheck], text: ST1001, path: _test\.go$}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [capstan]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
