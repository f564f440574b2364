# Room that a lifetime frees goes to the most urgent app, and a changed priority counts from then on.
properties: {root.queues: a, root.a.capacity: 100, root.a.maximum-application-lifetime: 100, yarn.cluster.max-application-priority: 5}
nodes:
  - {name: n, memory: 4G}
steps:
  - submit: {app: brief, queue: a, lifetime: 20s, asks: [{count: 4}]}
  - advance: 10s
  - submit: {app: old, queue: a, asks: [{count: 4}]}
  - submit: {app: urgent, queue: a, priority: 2, asks: [{count: 3}]}
  - submit: {app: raised, queue: a, asks: [{count: 4}]}
  - set_priority: {app: raised, priority: 1}
  - advance: 20s
  - expect:
      apps: {brief: {state: KILLED}, old: {containers: 0}, urgent: {containers: 3}, raised: {containers: 1}}
  - advance: 90s
  - expect:
      apps: {old: {state: KILLED}, urgent: {state: KILLED}}
