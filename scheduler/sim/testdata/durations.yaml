# One slot serves four containers of 100 s in turn, so they wait 0, 100, 200 and 300 s, and hold it for 400 s.
# Heartbeats add a second to each wait, so only the counts hold in both modes.
properties: {root.queues: "a,b", root.a.capacity: 50, root.b.capacity: 50, user-limit-factor: 2}
nodes:
  - {name: n, memory: 1G}
steps:
  - submit: {app: etl, queue: a, asks: [{count: 4, duration: 100s}]}
  - advance: 250s
  - expect:
      apps: {etl: {containers: 1}}
      queues: {a: {pending_containers: 1, waits: {count: 3}}}
  - advance: 550s
  - expect:
      apps: {etl: {state: RUNNING, containers: 0, reason: none}}
      queues:
        a: {waits: {count: 4}, utilisation: {of_cluster: 0.500, of_guarantee: 1.000}}
        b: {waits: {count: 0}, utilisation: {of_cluster: 0}}
        root: {waits: {count: 4}, utilisation: {of_guarantee: 0.500}}
  - finish: etl
  - expect:
      apps: {etl: {state: FINISHED, active: false}}
