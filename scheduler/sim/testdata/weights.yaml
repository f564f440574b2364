# Weights of 3, 2 and 5 share 100 GB as 30, 20 and 50. A new sibling of weight 10 halves each.
properties: {root.queues: "a,b,c", root.a.capacity: 3w, root.b.capacity: 2w, root.c.capacity: 5w}
nodes:
  - {name: n, count: 10, memory: 10G}
steps:
  - expect:
      queues: {a: {guaranteed_mb: 30G}, b: {guaranteed_mb: 20G}, c: {guaranteed_mb: 50G}}
  - configure: {root.queues: "a,b,c,d", root.d.capacity: 10w}
  - expect:
      queues: {a: {guaranteed_mb: 15G}, b: {guaranteed_mb: 10G}, c: {guaranteed_mb: 25G}, d: {guaranteed_mb: 50G}}
