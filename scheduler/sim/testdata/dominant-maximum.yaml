# Under the dominant calculator a maximum of 99% binds each resource, although the node has room.
properties:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  root.queues: a,b
  root.a.capacity: 20
  root.b.capacity: 80
  root.b.maximum-capacity: 99
  root.b.user-limit-factor: 10
nodes:
  - {name: n, memory: 100G, vcores: 100}
steps:
  - submit: {app: first, queue: b, asks: [{memory: 90G, vcores: 10}]}
  - submit: {app: second, queue: b, asks: [{memory: 10G, vcores: 10}]}
  - advance: 5s
  - expect:
      apps: {first: {containers: 1}, second: {containers: 0, reason: queue_maximum}}
