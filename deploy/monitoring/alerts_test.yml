# promtool test rules alerts_test.yml
# In each case the job "capstan" is ill, and "capstan-well" comes close.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: CapstanNoLeader
    interval: 1m
    input_series:
      - {series: 'up{job="capstan",instance="s1"}', values: 1+0x60}
      - {series: 'up{job="capstan-well",instance="s1"}', values: 1+0x60}
      - {series: 'capstan_raft_has_leader{job="capstan",instance="s1"}', values: 0+0x60}
      - {series: 'capstan_raft_has_leader{job="capstan-well",instance="s1"}', values: 1 0 1+0x58}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanNoLeader",alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanNoLeader",alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanReplicaDown
    interval: 1m
    input_series:
      - {series: 'up{job="capstan",instance="s1"}', values: 0+0x60}
      - {series: 'up{job="capstan-well",instance="s1"}', values: 1 0 1+0x58}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanReplicaDown",alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanReplicaDown",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanNoSpareReplica
    interval: 1m
    input_series:
      - {series: 'capstan_raft_tolerated_failures{job="capstan",instance="s1"}', values: 0+0x60}
      - {series: 'capstan_raft_tolerated_failures{job="capstan-well",instance="s1"}', values: 0+0x60}
      - {series: 'capstan_raft_voters{job="capstan",instance="s1"}', values: 3+0x60}
      - {series: 'capstan_raft_voters{job="capstan-well",instance="s1"}', values: 1+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanNoSpareReplica",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanNoSpareReplica",alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanReplicaUnready
    interval: 1m
    input_series:
      - {series: 'capstan_ready{job="capstan",instance="s1"}', values: 0+0x60}
      - {series: 'capstan_ready{job="capstan-well",instance="s1"}', values: 0+0x60}
      - {series: 'capstan_raft_has_leader{job="capstan",instance="s1"}', values: 1+0x60}
      - {series: 'capstan_raft_has_leader{job="capstan-well",instance="s1"}', values: 0+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanReplicaUnready",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanReplicaUnready",alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanFrequentElections
    interval: 1m
    input_series:
      - {series: 'capstan_raft_leader_changes_total{job="capstan",instance="s1"}', values: 0+1x60}
      - {series: 'capstan_raft_leader_changes_total{job="capstan-well",instance="s1"}', values: 0 1 2 3 4+0x56}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanFrequentElections",alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanFrequentElections",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanSlowDisk
    interval: 1m
    input_series:
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan",instance="s1",le="0.128"}', values: 0+90x60}
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan-well",instance="s1",le="0.128"}', values: 0+100x60}
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan",instance="s1",le="0.512"}', values: 0+100x60}
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan-well",instance="s1",le="0.512"}', values: 0+100x60}
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan",instance="s1",le="+Inf"}', values: 0+100x60}
      - {series: 'capstan_storage_write_duration_seconds_bucket{job="capstan-well",instance="s1",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanSlowDisk",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanSlowDisk",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanSlowCommits
    interval: 1m
    input_series:
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan",instance="s1",le="0.256"}', values: 0+90x60}
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan-well",instance="s1",le="0.256"}', values: 0+100x60}
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan",instance="s1",le="1.024"}', values: 0+100x60}
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan-well",instance="s1",le="1.024"}', values: 0+100x60}
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan",instance="s1",le="+Inf"}', values: 0+100x60}
      - {series: 'capstan_raft_commit_duration_seconds_bucket{job="capstan-well",instance="s1",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanSlowCommits",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanSlowCommits",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanDiskFilling
    interval: 1m
    input_series:
      - {series: 'capstan_storage_available_bytes{job="capstan",instance="s1"}', values: 2147483648+0x60}
      - {series: 'capstan_storage_available_bytes{job="capstan-well",instance="s1"}', values: 4294967296+0x60}
      - {series: 'capstan_storage_size_bytes{job="capstan",instance="s1"}', values: 1073741824+0x60}
      - {series: 'capstan_storage_size_bytes{job="capstan-well",instance="s1"}', values: 1073741824+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanDiskFilling",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanDiskFilling",alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanSchedulerFaults
    interval: 1m
    input_series:
      - {series: 'capstan_scheduler_faults_total{job="capstan",instance="s1"}', values: 0+1x60}
      - {series: 'capstan_scheduler_faults_total{job="capstan-well",instance="s1"}', values: 3+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanSchedulerFaults",alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanSchedulerFaults",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanSchedulerBacklog
    interval: 1m
    input_series:
      - {series: 'capstan_scheduler_backlog_batches{job="capstan",instance="s1"}', values: 4+0x60}
      - {series: 'capstan_scheduler_backlog_batches{job="capstan-well",instance="s1"}', values: 4 4 1+0x58}
      - {series: 'capstan_scheduler_backlog_limit_batches{job="capstan",instance="s1"}', values: 4+0x60}
      - {series: 'capstan_scheduler_backlog_limit_batches{job="capstan-well",instance="s1"}', values: 4+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanSchedulerBacklog",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanSchedulerBacklog",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanCommitsRefused
    interval: 1m
    input_series:
      - {series: 'capstan_scheduler_commit_requests_total{job="capstan",instance="s1",outcome="accepted"}', values: 0+600x60}
      - {series: 'capstan_scheduler_commit_requests_total{job="capstan-well",instance="s1",outcome="accepted"}', values: 0+600x60}
      - {series: 'capstan_scheduler_commit_requests_total{job="capstan",instance="s1",outcome="node_full"}', values: 0+900x60}
      - {series: 'capstan_scheduler_commit_requests_total{job="capstan-well",instance="s1",outcome="node_full"}', values: 0+500x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanCommitsRefused",alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanCommitsRefused",alertstate="firing"})
        eval_time: 17m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanNodesSkipped
    interval: 1m
    input_series:
      - {series: 'capstan_nodes{job="capstan",instance="s1",state="skipped"}', values: 11+0x60}
      - {series: 'capstan_nodes{job="capstan-well",instance="s1",state="skipped"}', values: 9+0x60}
      - {series: 'capstan_nodes{job="capstan",instance="s1",state="schedulable"}', values: 89+0x60}
      - {series: 'capstan_nodes{job="capstan-well",instance="s1",state="schedulable"}', values: 91+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanNodesSkipped",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanNodesSkipped",alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanNodesLost
    interval: 1m
    input_series:
      - {series: 'capstan_nodes_removed_total{job="capstan",instance="s1",state="lost"}', values: 0+1x60}
      - {series: 'capstan_nodes_removed_total{job="capstan-well",instance="s1",state="lost"}', values: 2+0x60}
      - {series: 'capstan_nodes_removed_total{job="capstan",instance="s1",state="shutdown"}', values: 0+0x60}
      - {series: 'capstan_nodes_removed_total{job="capstan-well",instance="s1",state="shutdown"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanNodesLost",alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanNodesLost",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanQueueStarved
    interval: 1m
    input_series:
      - {series: 'capstan_queue_used{job="capstan",instance="s1",queue="root.a",resource="vcores"}', values: 1+0x60}
      - {series: 'capstan_queue_used{job="capstan-well",instance="s1",queue="root.a",resource="vcores"}', values: 9+0x60}
      - {series: 'capstan_queue_guaranteed{job="capstan",instance="s1",queue="root.a",resource="vcores"}', values: 10+0x60}
      - {series: 'capstan_queue_guaranteed{job="capstan-well",instance="s1",queue="root.a",resource="vcores"}', values: 10+0x60}
      - {series: 'capstan_queue_used{job="capstan",instance="s1",queue="root.a",resource="memory_bytes"}', values: 1+0x60}
      - {series: 'capstan_queue_used{job="capstan-well",instance="s1",queue="root.a",resource="memory_bytes"}', values: 1+0x60}
      - {series: 'capstan_queue_guaranteed{job="capstan",instance="s1",queue="root.a",resource="memory_bytes"}', values: 10+0x60}
      - {series: 'capstan_queue_guaranteed{job="capstan-well",instance="s1",queue="root.a",resource="memory_bytes"}', values: 10+0x60}
      - {series: 'capstan_queue_pending_containers{job="capstan",instance="s1",queue="root.a"}', values: 5+0x60}
      - {series: 'capstan_queue_pending_containers{job="capstan-well",instance="s1",queue="root.a"}', values: 5+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanQueueStarved",alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanQueueStarved",alertstate="firing"})
        eval_time: 32m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanCallsFailing
    interval: 1m
    input_series:
      - {series: 'capstan_rpc_calls_total{job="capstan",instance="s1",outcome="failed"}', values: 0+10x60}
      - {series: 'capstan_rpc_calls_total{job="capstan-well",instance="s1",outcome="failed"}', values: 0+1x60}
      - {series: 'capstan_rpc_calls_total{job="capstan",instance="s1",outcome="denied"}', values: 0+90x60}
      - {series: 'capstan_rpc_calls_total{job="capstan-well",instance="s1",outcome="denied"}', values: 0+99x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanCallsFailing",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanCallsFailing",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
  - name: CapstanCertificateExpiring
    interval: 1m
    input_series:
      - {series: 'capstan_certificate_expiry_timestamp_seconds{job="capstan",instance="s1"}', values: 1123200+0x60}
      - {series: 'capstan_certificate_expiry_timestamp_seconds{job="capstan-well",instance="s1"}', values: 1296000+0x60}
      - {series: 'capstan_connected_certificate_expiry_timestamp_seconds{job="capstan",instance="s1",role="agent"}', values: 86400+0x60}
      - {series: 'capstan_connected_certificate_expiry_timestamp_seconds{job="capstan-well",instance="s1",role="agent"}', values: 1296000+0x60}
      - {series: 'capstan_connected_certificate_expiry_timestamp_seconds{job="capstan",instance="s1",role="user"}', values: 86400+0x60}
      - {series: 'capstan_connected_certificate_expiry_timestamp_seconds{job="capstan-well",instance="s1",role="user"}', values: 86400+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanCertificateExpiring",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanCertificateExpiring",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{job="capstan"}', value: 2}]
  - name: CapstanAuditFailing
    interval: 1m
    input_series:
      - {series: 'capstan_audit_write_failures_total{job="capstan",instance="s1"}', values: 0+1x60}
      - {series: 'capstan_audit_write_failures_total{job="capstan-well",instance="s1"}', values: 3+0x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="CapstanAuditFailing",alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="CapstanAuditFailing",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="capstan"}', value: 1}]
