# A lost container is not asked for again, but the master of a new attempt makes every ask anew.
properties: {root.queues: a, root.a.capacity: 100}
nodes:
  - {name: first, memory: 2G}
steps:
  - submit: {app: etl, queue: a, attempts: 2, am: {memory: 2G}, asks: [{count: 2}]}
  - advance: 5s
  - add_node: {name: second, memory: 8G}
  - advance: 5s
  - expect:
      nodes: {first: {containers: 1}, second: {containers: 2}}
  - remove_node: second
  - add_node: {name: third, memory: 8G}
  - advance: 5s
  - expect:
      apps: {etl: {containers: 1}}
      nodes: {second: absent, third: {containers: 0}}
  - remove_node: first
  - advance: 5s
  - expect:
      apps: {etl: {state: RUNNING, containers: 3, used_mb: 4G}}
  - ask: {app: etl, asks: [{count: 1, memory: 3G}]}
  - advance: 5s
  - expect:
      nodes: {third: {containers: 4, used_mb: 7G}}
  - kill: etl
  - expect:
      apps: {etl: {state: KILLED, containers: 0}}
