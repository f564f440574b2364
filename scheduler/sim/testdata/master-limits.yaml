# A tenth of 20 GB admits one master of 2 GB, however idle the cluster is. The next starts when it ends.
properties: {root.queues: a, root.a.capacity: 100}
nodes:
  - {name: n, count: 2, memory: 10G}
steps:
  - submit: {app: first, user: ana, queue: a, am: {memory: 2G}}
  - submit: {app: second, user: ben, queue: a, am: {memory: 2G}}
  - advance: 5s
  - expect:
      apps: {first: {state: RUNNING}, second: {active: false, reason: am_limit, message: root.a.maximum-am-resource-percent}}
  - finish: first
  - advance: 5s
  - expect:
      apps: {second: {state: RUNNING, containers: 1}}
