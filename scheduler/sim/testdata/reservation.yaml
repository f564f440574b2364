# A container of 5 GB reserves the node, which then takes no small ones until it has started.
properties: {root.queues: "a,b", root.a.capacity: 50, root.b.capacity: 50, user-limit-factor: -1}
nodes:
  - {name: n, count: 2, memory: 8G}
steps:
  - submit: {app: short, queue: a, asks: [{count: 2, memory: 5G, duration: 30s}]}
  - advance: 5s
  - submit: {app: large, queue: b, asks: [{memory: 5G}]}
  - advance: 10s
  - expect:
      apps: {large: {containers: 0, reserved_mb: 5G, reason: no_node_fits}}
  - advance: 30s
  - expect:
      apps: {large: {containers: 1, reserved_mb: 0}}
