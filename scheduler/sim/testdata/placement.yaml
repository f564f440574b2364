# The first rule that matches places an app that names no queue, and creates its queue if need be. A named queue stands.
properties:
  root.queues: etl,users
  root.etl.capacity: 1w
  root.users.capacity: 1w
  root.users.auto-queue-creation-v2.enabled: true
  queue-mappings: "g:loaders:etl,u:%user:users.%user"
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: by-group, user: ana, groups: [loaders]}
  - submit: {app: by-user, user: ben}
  - submit: {app: other-user, user: cyd}
  - submit: {app: named, user: ben, queue: etl}
  - advance: 2s
  - expect:
      apps: {by-group: {queue: root.etl}, by-user: {queue: root.users.ben}, named: {queue: root.etl}}
      queues: {root.users.ben: {guaranteed_mb: 2G}, root.users.cyd: {guaranteed_mb: 2G}}
