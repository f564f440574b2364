# A warning survives a failover: it comes at 12 s, so the kill is due at 27 s, and not 15 s after the failover at 25 s.
# Capstan only: the oracle has no failover step.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round: 1
  yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor: 1
  root.queues: a,b
  root.a.capacity: 50
  root.b.capacity: 50
  user-limit-factor: 2
nodes:
  - {name: n, count: 2, memory: 4G}
steps:
  - submit: {app: borrower, queue: b, asks: [{count: 8}]}
  - advance: 10s
  - submit: {app: owner, queue: a, asks: [{count: 2}]}
  - advance: 15s
  - failover: true
  - expect:
      apps: {borrower: {containers: 8, preempted: 0}}
  - advance: 8s
  - expect:
      apps: {borrower: {containers: 6, preempted: 2}, owner: {containers: 2}}
