# An app over its user's max-parallel-apps waits, and holds up nobody else.
properties: {root.queues: a, root.a.capacity: 100, user.max-parallel-apps: 1, maximum-am-resource-percent: 1}
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: first, user: ana, queue: a, am: {memory: 1G}}
  - submit: {app: second, user: ana, queue: a, am: {memory: 1G}}
  - submit: {app: other, user: ben, queue: a, am: {memory: 1G}}
  - advance: 5s
  - expect:
      apps: {second: {state: ACCEPTED, reason: max_parallel_apps}, other: {state: RUNNING}}
  - finish: first
  - advance: 5s
  - expect:
      apps: {second: {state: RUNNING}}
