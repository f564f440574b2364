# A minimum of 25% serves four users, each up to one container over 30 GB, and leaves nothing for the fifth.
properties: {root.queues: a, root.a.capacity: 100, root.a.minimum-user-limit-percent: 25}
nodes:
  - {name: n, count: 12, memory: 10G}
steps:
  - submit: {app: first, user: u1, queue: a, asks: [{count: 200}]}
  - submit: {app: second, user: u2, queue: a, asks: [{count: 200}]}
  - submit: {app: third, user: u3, queue: a, asks: [{count: 200}]}
  - submit: {app: fourth, user: u4, queue: a, asks: [{count: 200}]}
  - submit: {app: fifth, user: u5, queue: a, asks: [{count: 200}]}
  - advance: 30s
  - expect:
      apps: {first: {containers: 31}, second: {containers: 31}, third: {containers: 31}, fourth: {containers: 27}, fifth: {containers: 0, reason: cluster_full}}
