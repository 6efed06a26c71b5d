# The six services, the console and Redis on a laptop:
#
#   docker compose --file docker/compose.yaml up --build --detach
#   docker compose --file docker/compose.yaml exec capture cat /data/api-key
#   docker compose --file docker/compose.yaml exec capture leftbehind users add NAME
name: leftbehind

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-slim: &slim
  <<: *locked-down
  build: {context: .., dockerfile: docker/Dockerfile, target: slim}
  depends_on: [redis]
  environment:
    LEFTBEHIND_REDIS_URL: unix:///redis/redis.sock
    LEFTBEHIND_READY_FILE: /tmp/ready.json
    LEFTBEHIND_WEBHOOK_URL: ${LEFTBEHIND_WEBHOOK_URL:-}
    LEFTBEHIND_WEBHOOK_SECRET: ${LEFTBEHIND_WEBHOOK_SECRET:-}
    LEFTBEHIND_MQTT_URL: ${LEFTBEHIND_MQTT_URL:-}
    LEFTBEHIND_LINK_URL: ${LEFTBEHIND_LINK_URL:-}
    LEFTBEHIND_API_KEY: ${LEFTBEHIND_API_KEY:-}
  volumes: ["data:/data", "redis:/redis:ro"]
  tmpfs: [/tmp]
  healthcheck: {test: [CMD, test, -e, /tmp/ready.json], interval: 2s, start_period: 2m}
  stop_grace_period: 30s

x-cpu: &cpu
  <<: *slim
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

services:
  # It has no port and no network. Only what mounts its volume can reach its socket.
  redis:
    <<: *locked-down
    image: redis:7
    user: "999:999"
    network_mode: none
    command: >-
      redis-server --port 0 --unixsocket /data/redis.sock --unixsocketperm 666
      --appendonly yes --appendfsync always --save "" --maxmemory 1gb
      --maxmemory-policy noeviction --stream-node-max-entries 1 --slowlog-max-len 0
    volumes: ["redis:/data"]
  capture:
    <<: *cpu
    command: [serve, capture]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
  preprocess: {<<: *slim, command: [serve, preprocess]}
  watershed: {<<: *slim, command: [serve, watershed]}
  inference: {<<: *cpu, command: [serve, inference], shm_size: 256m}
  refine: {<<: *cpu, command: [serve, refine]}
  notifier: {<<: *slim, command: [serve, notifier]}
  console:
    <<: *slim
    command: [serve, console]
    ports: ["127.0.0.1:8470:8470", "127.0.0.1:8471:8471"]

volumes:
  data:
  redis:
