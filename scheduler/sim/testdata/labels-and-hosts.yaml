# A declared label is known before any node has it, and a strict ask waits for its host.
# Capstan only: Hadoop gives the root nothing of a label that the configuration does not name.
properties:
  root.queues: a
  root.a.capacity: 100
  root.a.user-limit-factor: -1
labels: {gpu: {}, spot: {exclusive: false}}
nodes:
  - {name: n, count: 2, memory: 2G, rack: /r1}
steps:
  - submit: {app: early, queue: a, asks: [{label: gpu}]}
  - submit: {app: typo, queue: a, asks: [{label: gpus}]}
  - submit: {app: picky, queue: a, asks: [{count: 3, hosts: [n-2], relax_locality: false}]}
  - advance: 10s
  - expect:
      apps: {early: {state: RUNNING, reason: partition}, typo: {state: FAILED}, picky: {containers: 2}}
      nodes: {n-1: {containers: 0}}
  - kill: picky
  - relabel: {node: n-2, label: spot}
  - submit: {app: borrower, queue: a, asks: [{count: 4}]}
  - advance: 10s
  - expect:
      queues: {a: {used_mb: 2G, partitions: {spot: {used_mb: 2G}, gpu: {used_mb: 0}}}}
