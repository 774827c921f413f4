# A cluster on one host: PostgreSQL, Redis, two nodes and a load balancer. See docs/operations/runbook.md.
name: afterturn

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    # Each process of a node has connections of its own. See docs/operations/cluster.md.
    command: [postgres, -c, max_connections=400]
    shm_size: 256mb
    environment:
      POSTGRES_USER: afterturn
      POSTGRES_DB: afterturn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env, as docs/operations/runbook.md says}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because on its first start the image runs a temporary server on the unix socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, afterturn]
      interval: 5s

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    user: redis
    # It saves nothing: the ledger publishes again whatever is lost.
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --maxmemory, 256mb, --maxmemory-policy, noeviction, --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  node:
    image: afterturn
    pull_policy: never
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [up, --host, 0.0.0.0, --port, "7317"]
    deploy:
      replicas: 2
    init: true
    restart: unless-stopped
    # Requests in flight get 10 seconds, and then running jobs get 30.
    stop_grace_period: 50s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A volume without a name, so that each replica has a home of its own. It holds only a cache.
    volumes: [/var/lib/afterturn]
    env_file:
      - path: .env
        required: false
    environment:
      AFTERTURN_DATABASE_URL: postgresql://afterturn:${POSTGRES_PASSWORD:?set it in deploy/.env, as docs/operations/runbook.md says}@postgres:5432/afterturn
      AFTERTURN_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:7317/healthz')"]
      interval: 15s

  # Replicas cannot share a published port.
  proxy:
    image: haproxy:3.2-alpine
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["127.0.0.1:7317:7317"]
    depends_on: [node]

volumes:
  database:
