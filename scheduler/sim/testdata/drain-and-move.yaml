# A stopped queue refuses new apps and drains. Moving its last app away takes the usage along.
properties: {root.queues: "a,b", root.a.capacity: 50, root.b.capacity: 50}
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: etl, queue: a, asks: [{count: 3}]}
  - advance: 5s
  - configure: {root.a.state: STOPPED}
  - submit: {app: late, queue: a}
  - advance: 1s
  - expect:
      apps: {late: {state: FAILED}}
      queues: {a: {state: DRAINING, used_mb: 3G}}
  - move: {app: etl, queue: b}
  - advance: 1s
  - expect:
      queues: {a: {state: STOPPED, used_mb: 0}, b: {used_mb: 3G}}
