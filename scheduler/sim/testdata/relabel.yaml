# Containers stay when their node changes partition, and count towards the new one.
properties:
  root.queues: a
  root.a.capacity: 100
  root.accessible-node-labels.x.capacity: 100
  root.a.accessible-node-labels.x.capacity: 100
labels: {x: {exclusive: true}}
nodes:
  - {name: n, count: 2, memory: 4G}
steps:
  - submit: {app: etl, queue: a, asks: [{count: 8}]}
  - advance: 10s
  - relabel: {node: n-2, label: x}
  - advance: 2s
  - expect:
      queues: {a: {guaranteed_mb: 4G, used_mb: 4G, partitions: {x: {guaranteed_mb: 4G, used_mb: 4G}}}}
