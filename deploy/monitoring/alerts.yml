# Each cluster is one scrape job, whose name starts with "capstan".
groups:
  - name: capstan
    rules:
      - alert: CapstanNoLeader
        expr: count by (job) (up{job=~"capstan.*"}) unless on (job) capstan_raft_has_leader == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader, so nothing is scheduled."
          runbook: docs/monitoring.md#capstannoleader
      - alert: CapstanReplicaDown
        expr: up{job=~"capstan.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook: docs/monitoring.md#capstanreplicadown
      - alert: CapstanNoSpareReplica
        expr: capstan_raft_tolerated_failures == 0 and capstan_raft_voters > 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} loses its quorum if one more replica fails."
          runbook: docs/monitoring.md#capstannosparereplica
      - alert: CapstanReplicaUnready
        expr: capstan_ready == 0 and on (job) capstan_raft_has_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready, although the cluster has a leader."
          runbook: docs/monitoring.md#capstanreplicaunready
      - alert: CapstanFrequentElections
        expr: max by (job) (increase(capstan_raft_leader_changes_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has had over five leaders in 15 minutes."
          runbook: docs/monitoring.md#capstanfrequentelections
      - alert: CapstanSlowDisk
        expr: histogram_quantile(0.99, rate(capstan_storage_write_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One write in a hundred takes over 250 ms on {{ $labels.instance }}."
          runbook: docs/monitoring.md#capstanslowdisk
      - alert: CapstanSlowCommits
        expr: histogram_quantile(0.99, sum by (job, le) (rate(capstan_raft_commit_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in a hundred takes over 500 ms in {{ $labels.job }}."
          runbook: docs/monitoring.md#capstanslowcommits
      - alert: CapstanDiskFilling
        expr: capstan_storage_available_bytes < 2 * capstan_storage_size_bytes + 2^30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is short of room for its data directory."
          runbook: docs/monitoring.md#capstandiskfilling
      - alert: CapstanSchedulerFaults
        expr: increase(capstan_scheduler_faults_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Scheduling on {{ $labels.instance }} met a fault, and began again."
          runbook: docs/monitoring.md#capstanschedulerfaults
      - alert: CapstanSchedulerBacklog
        expr: avg_over_time(capstan_scheduler_backlog_batches[5m]) >= 0.9 * capstan_scheduler_backlog_limit_batches
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Scheduling in {{ $labels.job }} keeps waiting for Raft."
          runbook: docs/monitoring.md#capstanschedulerbacklog
      - alert: CapstanCommitsRefused
        expr: |
          sum by (job) (rate(capstan_scheduler_commit_requests_total{outcome!="accepted"}[5m]))
            > 1 + sum by (job) (rate(capstan_scheduler_commit_requests_total{outcome="accepted"}[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most requests of the schedule threads in {{ $labels.job }} are refused."
          runbook: docs/monitoring.md#capstancommitsrefused
      - alert: CapstanNodesSkipped
        expr: sum by (job) (capstan_nodes{state="skipped"}) > 0.1 * sum by (job) (capstan_nodes{state=~"skipped|schedulable"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the nodes of {{ $labels.job }} get no containers."
          runbook: docs/monitoring.md#capstannodesskipped
      - alert: CapstanNodesLost
        expr: sum by (job) (increase(capstan_nodes_removed_total{state="lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has given up nodes, with their containers."
          runbook: docs/monitoring.md#capstannodeslost
      - alert: CapstanQueueStarved
        expr: |
          max by (job, queue, partition) (capstan_queue_used / (capstan_queue_guaranteed > 0)) < 0.5
            and on (job, queue, partition) capstan_queue_pending_containers > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} waits for containers, with under half of its guarantee."
          runbook: docs/monitoring.md#capstanqueuestarved
      - alert: CapstanCallsFailing
        expr: sum by (job) (rate(capstan_rpc_calls_total{outcome=~"failed|unavailable"}[5m])) > 0.05 * sum by (job) (rate(capstan_rpc_calls_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a twentieth of the calls to {{ $labels.job }} fail."
          runbook: docs/monitoring.md#capstancallsfailing
      - alert: CapstanCertificateExpiring
        expr: |
          capstan_certificate_expiry_timestamp_seconds - time() < 14 * 86400
            or capstan_connected_certificate_expiry_timestamp_seconds{role="agent"} - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }}, or of an agent connected to it, expires within 14 days."
          runbook: docs/monitoring.md#capstancertificateexpiring
      - alert: CapstanAuditFailing
        expr: increase(capstan_audit_write_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes calls that it cannot record."
          runbook: docs/monitoring.md#capstanauditfailing
