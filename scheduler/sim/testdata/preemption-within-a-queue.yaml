# Under priority_first an urgent app takes what it asks for from its own user's older app.
# Capstan only: Hadoop leaves a queue alone when its one user is at the limit.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled: true
  yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-policy: priority_first
  yarn.cluster.max-application-priority: 5
  root.queues: a
  root.a.capacity: 100
nodes:
  - {name: n, memory: 20G}
steps:
  - submit: {app: batch, queue: a, asks: [{count: 20}]}
  - advance: 30s
  - submit: {app: urgent, queue: a, priority: 3, asks: [{count: 5}]}
  - advance: 300s
  - expect:
      apps: {batch: {containers: 15, preempted: 5}, urgent: {containers: 5}}
