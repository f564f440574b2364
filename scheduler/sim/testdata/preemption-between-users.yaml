# With two users the limit is half of the queue, and the first gives way until one container above it.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled: true
  root.queues: a
  root.a.capacity: 100
  root.a.minimum-user-limit-percent: 50
nodes:
  - {name: n, memory: 20G}
steps:
  - submit: {app: first, user: ana, queue: a, asks: [{count: 20}]}
  - advance: 30s
  - submit: {app: second, user: ben, queue: a, asks: [{count: 20}]}
  - advance: 600s
  - expect:
      apps: {first: {containers: 12}, second: {containers: 8}}
