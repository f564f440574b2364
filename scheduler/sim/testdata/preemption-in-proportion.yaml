# With 10 GB to hand back, b is 29 GB above its guarantee and c 26 GB, so they end at the same ratio: 50 and 40 GB.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round: 1
  yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor: 1
  root.queues: a,b,c
  root.a.capacity: 55
  root.b.capacity: 25
  root.c.capacity: 20
  user-limit-factor: 100
nodes:
  - {name: n, memory: 100G, vcores: 100}
steps:
  - submit: {app: b, queue: b, asks: [{count: 54}]}
  - submit: {app: c, queue: c, asks: [{count: 46}]}
  - advance: 120s
  - submit: {app: a, queue: a, asks: [{count: 10}]}
  - advance: 14s
  - expect:
      apps: {b: {preempted: 0}, c: {preempted: 0}}
  - advance: 60s
  - expect:
      apps: {a: {containers: 10}, b: {preempted: 4}, c: {preempted: 6}}
