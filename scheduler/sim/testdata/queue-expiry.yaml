# An auto-created queue goes 300 s after its last submission, although nothing else happens then.
# Capstan only: Hadoop needs a monitor policy for this.
properties:
  root.queues: users
  root.users.capacity: 1w
  root.users.auto-queue-creation-v2.enabled: true
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: etl, queue: root.users.ana}
  - finish: etl
  - advance: 299s
  - expect:
      queues: {root.users.ana: {leaf: true}}
  - advance: 1h
  - expect:
      queues: {root.users.ana: absent}
