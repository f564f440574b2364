data-dir: /var/lib/capstan-agent
credentials: /credentials
log-format: json
servers:
  - capstan-server-0.capstan-peers:7400
  - capstan-server-1.capstan-peers:7400
  - capstan-server-2.capstan-peers:7400
# A pod may not make cgroups. Its own limit holds all its tasks together, so keep these a little below it.
no-cgroups: true
memory: 4G
vcores: 2
