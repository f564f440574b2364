# A refused app is FAILED, and a refused step changes nothing.
# Capstan only: Hadoop does not remove a queue that has not been stopped.
properties: {root.queues: "a,b", root.a.capacity: 50, root.b.capacity: 50, root.b.maximum-capacity: 50}
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: lost, queue: nowhere}
  - submit: {app: greedy, queue: a, asks: [{memory: 9G}]}
  - submit: {app: good, queue: a, asks: [{count: 2}]}
  - configure: {root.a.capacity: 60}
  - configure: {root.queues: b, root.b.capacity: 100, root.b.maximum-capacity: null}
  - move: {app: good, queue: nowhere}
  - set_priority: {app: lost, priority: 1}
  - kill: lost
  - advance: 5s
  - expect:
      refused_steps: [3, 4, 5, 6]
      apps:
        lost: {state: FAILED, queue: nowhere, diagnostics: unknown queue}
        greedy: {state: FAILED, queue: root.a, diagnostics: larger than any node}
        good: {state: RUNNING, queue: a, used_mb: 2G, diagnostics: ""}
      queues: {a: {guaranteed_mb: 4G}, b: {maximum_mb: 4G}}
  - move: {app: good, queue: b}
  - configure: {root.queues: b, root.b.capacity: 100, root.b.maximum-capacity: null}
  - expect:
      queues: {a: absent, b: {maximum_mb: 8G, used_mb: 2G}}
