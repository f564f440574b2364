# Access comes from a queue or any ancestor, by name or by group, once both of the root's lists are narrowed.
properties:
  root.queues: open,closed,ops
  root.open.capacity: 50
  root.closed.capacity: 25
  root.ops.capacity: 25
  root.acl_submit_applications: " "
  root.acl_administer_queue: " "
  root.open.acl_submit_applications: "*"
  root.ops.acl_submit_applications: dee oncall
nodes:
  - {name: n, memory: 8G}
steps:
  - submit: {app: anyone, user: ana, queue: open}
  - submit: {app: nobody, user: ana, queue: closed}
  - submit: {app: outsider, user: ana, queue: ops}
  - submit: {app: named, user: dee, queue: ops}
  - submit: {app: member, user: ben, groups: [oncall], queue: ops}
  - advance: 2s
  - expect:
      apps: {anyone: {state: RUNNING}, nobody: {state: FAILED}, outsider: {state: FAILED}, named: {state: RUNNING}, member: {state: RUNNING}}
