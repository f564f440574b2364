# A parent gets its guarantee back although its one busy leaf is above its own.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round: 1
  yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor: 1
  yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity: 0
  root.queues: a,b
  root.a.capacity: 50
  root.b.capacity: 50
  root.b.queues: busy,idle
  root.b.busy.capacity: 25
  root.b.idle.capacity: 75
  user-limit-factor: 100
nodes:
  - {name: n, memory: 16G}
steps:
  - submit: {app: first, queue: a, asks: [{count: 16}]}
  - advance: 30s
  - submit: {app: second, queue: busy, asks: [{count: 16}]}
  - advance: 300s
  - expect:
      apps: {first: {containers: 8, preempted: 8}, second: {containers: 8}}
