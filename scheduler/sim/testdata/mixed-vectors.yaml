# Absolute amounts come first, percentages apply to what is then left, and weights split the rest.
properties:
  legacy-queue-mode.enabled: false
  root.queues: rest,fixed,part
  root.rest.capacity: "[memory=1w,vcores=1w]"
  root.fixed.capacity: "[memory=16384,vcores=16]"
  root.part.capacity: "[memory=75%,vcores=75%]"
nodes:
  - {name: n, memory: 32G, vcores: 32}
steps:
  - expect:
      queues: {rest: {guaranteed_mb: 4G, guaranteed_vcores: 4}, fixed: {guaranteed_mb: 16G}, part: {guaranteed_mb: 12G, guaranteed_vcores: 12}}
