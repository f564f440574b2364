# A named host is filled first. A strict ask never leaves it, and a relaxed one does after a wait.
properties: {root.queues: a, root.a.capacity: 100, root.a.user-limit-factor: -1}
nodes:
  - {name: near, memory: 2G, rack: /r1}
  - {name: only, memory: 2G, rack: /r2}
  - {name: far, memory: 8G, rack: /r3}
steps:
  - submit: {app: strict, queue: a, asks: [{count: 2, hosts: [only], relax_locality: false}]}
  - advance: 10s
  - submit: {app: relaxed, queue: a, asks: [{count: 4, hosts: [near]}]}
  - advance: 20s
  - expect:
      nodes: {near: {containers: 2}, only: {containers: 2}, far: {containers: 2}}
