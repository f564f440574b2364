data-dir: /var/lib/capstan/data
credentials: /credentials
http-listen: :7480
console-listen: :7443
log-format: json
# By name, so that a pod may come back at another address.
peers:
  capstan-server-0: capstan-server-0.capstan-peers:7400
  capstan-server-1: capstan-server-1.capstan-peers:7400
  capstan-server-2: capstan-server-2.capstan-peers:7400
# Network volumes can take longer over a sync than the default allows for.
election-timeout: 500ms
