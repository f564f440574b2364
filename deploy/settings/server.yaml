# Each key is a flag of `capstan server --help`. A relative path starts at this file's folder.
# To check it: capstan server --settings /etc/capstan/server.yaml --check

data-dir: /var/lib/capstan
credentials: server

# /livez, /readyz and /metrics, in plain HTTP, for whoever can reach the port.
http-listen: :7480
console-listen: :7443

# The queues of a new cluster. Without it there is one, `default`.
# config: capacity-scheduler.xml

# log-format: json

# Every server of a new cluster, by the name in its certificate, and the same on each.
# Without peers, this server forms a cluster of its own.
# peers: {host1: host1:7400, host2: host2:7400, host3: host3:7400}
