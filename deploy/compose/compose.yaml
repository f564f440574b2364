# Three servers and two agents, on one machine:
#   docker compose up --build --wait
#   docker compose run --rm cli run -n 2 -- hostname
name: capstan

x-container: &container
  image: capstan
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *container
  environment:
    CAPSTAN_SERVER_DATA_DIR: /var/lib/capstan
    CAPSTAN_SERVER_CREDENTIALS: /credentials
    CAPSTAN_SERVER_PEERS: server-1=server-1:7400,server-2=server-2:7400,server-3=server-3:7400
    CAPSTAN_SERVER_HTTP_LISTEN: ":7480"
    CAPSTAN_SERVER_CONSOLE_LISTEN: ":7443"
  read_only: true
  restart: unless-stopped
  depends_on: &after-credentials
    credentials: {condition: service_completed_successfully}
  healthcheck:
    # The image has no HTTP client but bash.
    test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/7480 && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && head -1 <&3 | grep ' 200 '"]
    interval: 3s
    start_period: 30s

x-agent: &agent
  <<: *container
  command: [agent]
  environment:
    CAPSTAN_AGENT_DATA_DIR: /var/lib/capstan-agent
    CAPSTAN_AGENT_CREDENTIALS: /credentials
    CAPSTAN_AGENT_SERVERS: &servers server-1:7400,server-2:7400,server-3:7400
    CAPSTAN_AGENT_MEMORY: 4G
    CAPSTAN_AGENT_VCORES: "4"
    # A container may not make cgroups. Its own limit holds all its tasks together.
    CAPSTAN_AGENT_NO_CGROUPS: "true"
  mem_limit: 4352m
  # It is root only to run each task as its user.
  user: "0:0"
  cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on: *after-credentials

services:
  # Only this one sees the certificate authority's key, and it has no network.
  credentials:
    <<: *container
    build: {context: ../.., dockerfile: deploy/container/Dockerfile}
    pull_policy: build
    entrypoint: [sh, /make-credentials]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    network_mode: none
    volumes:
      - ./make-credentials:/make-credentials:ro
      - ca:/volumes/ca
      - server-1-credentials:/volumes/server-1
      - server-2-credentials:/volumes/server-2
      - server-3-credentials:/volumes/server-3
      - agent-credentials:/volumes/agents
      - ops-credentials:/volumes/ops

  server-1:
    <<: *server
    command: [server, --console-url, "https://localhost:7443"]
    volumes: ["server-1-data:/var/lib/capstan", "server-1-credentials:/credentials:ro"]
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7443:7443", "127.0.0.1:7480:7480"]
  server-2:
    <<: *server
    command: [server, --console-url, "https://localhost:7444"]
    volumes: ["server-2-data:/var/lib/capstan", "server-2-credentials:/credentials:ro"]
    ports: ["127.0.0.1:7444:7443"]
  server-3:
    <<: *server
    command: [server, --console-url, "https://localhost:7445"]
    volumes: ["server-3-data:/var/lib/capstan", "server-3-credentials:/credentials:ro"]
    ports: ["127.0.0.1:7445:7443"]

  agent-1:
    <<: *agent
    hostname: agent-1
    volumes: ["agent-1-data:/var/lib/capstan-agent", "agent-credentials:/credentials:ro"]
  agent-2:
    <<: *agent
    hostname: agent-2
    volumes: ["agent-2-data:/var/lib/capstan-agent", "agent-credentials:/credentials:ro"]

  cli:
    <<: *container
    profiles: [cli]
    user: "7401:7401"
    environment:
      CAPSTAN_SERVERS: *servers
      CAPSTAN_CREDENTIALS: /credentials
    volumes: ["ops-credentials:/credentials:ro"]

volumes:
  ca:
  server-1-credentials:
  server-2-credentials:
  server-3-credentials:
  agent-credentials:
  ops-credentials:
  server-1-data:
  server-2-data:
  server-3-data:
  agent-1-data:
  agent-2-data:
