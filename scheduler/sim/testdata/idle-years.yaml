# Nothing expires while masters and nodes are well, however long nothing happens. What is due in the meantime comes on time.
# Capstan only: the oracle would play every second of it.
properties:
  yarn.resourcemanager.scheduler.monitor.enable: true
  root.queues: a
  root.a.capacity: 100
  maximum-am-resource-percent: 1
nodes:
  - {name: n, count: 100, memory: 1G}
steps:
  - submit: {app: brief, queue: a, lifetime: 400d, asks: [{count: 10}]}
  - advance: 10s
  - submit: {app: long, queue: a, am: {}, asks: [{count: 1000}]}
  - advance: 399d23h59m49s
  - expect:
      apps: {brief: {state: RUNNING, containers: 10}, long: {containers: 90}}
  - advance: 1s
  - expect:
      apps: {brief: {state: KILLED, diagnostics: lifetime}, long: {containers: 100}}
  - advance: 3000d
  - expect:
      apps: {long: {state: RUNNING, containers: 100}}
