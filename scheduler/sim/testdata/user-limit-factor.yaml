# With a guarantee of 1.36 GB, ana's first 3 GB already exceed her limit. Lifting the factor lets her have the second.
properties: {root.queues: "a,b", root.a.capacity: 8.5, root.b.capacity: 91.5, root.a.minimum-user-limit-percent: 50}
nodes:
  - {name: n, count: 2, memory: 8G}
steps:
  - submit: {app: large, user: ana, queue: a, asks: [{count: 2, memory: 3G}]}
  - submit: {app: small, user: ben, queue: a, asks: [{count: 2, memory: 1G}]}
  - advance: 10s
  - expect:
      apps: {large: {used_mb: 3G, reason: user_limit}, small: {used_mb: 2G}}
  - configure: {root.a.user-limit-factor: -1}
  - advance: 10s
  - expect:
      apps: {large: {used_mb: 6G, reason: none}}
