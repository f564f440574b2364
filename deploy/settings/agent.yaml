# Each key is a flag of `capstan agent --help`. A relative path starts at this file's folder.
# To check it: capstan agent --settings /etc/capstan/agent.yaml --check

data-dir: /var/lib/capstan-agent
credentials: agent

# Containers run on while the agent restarts.
keep-containers: true

# What the node offers. By default it is all that the host has.
# memory: 56G
# vcores: 14
# resource: {fpga: 2}
# rack: /r1
# label: gpu

# log-format: json

# servers: [host1:7400, host2:7400, host3:7400]
