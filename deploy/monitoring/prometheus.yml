# Each cluster is one job, whose name starts with "capstan". The targets are the servers' --http-listen.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: capstan
    static_configs:
      - targets: [10.0.0.1:7480, 10.0.0.2:7480, 10.0.0.3:7480]
