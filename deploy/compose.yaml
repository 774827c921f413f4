# One node. See docs/operations/runbook.md.
name: afterturn

x-afterturn: &afterturn
  image: afterturn
  pull_policy: never
  init: true
  restart: unless-stopped
  # Requests in flight get 10 seconds, and then running jobs get 30.
  stop_grace_period: 50s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The locks are flock, so this must be a local volume.
  volumes: ["home:/var/lib/afterturn"]
  env_file:
    - path: .env
      required: false
  environment:
    AFTERTURN_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
  depends_on:
    redis:
      condition: service_healthy

services:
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

  api:
    <<: *afterturn
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --port, "7317"]
    ports: ["127.0.0.1:7317:7317"]
    # Not /readyz: the API takes events and answers recall while work stands still.
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:7317/healthz')"]
      interval: 15s

  reconciler:
    <<: *afterturn
    command: [worker, reconciler]

  intake:
    <<: *afterturn
    command: [worker, intake]

  extract:
    <<: *afterturn
    command: [worker, extract]

  validate:
    <<: *afterturn
    command: [worker, validate]

  evolve:
    <<: *afterturn
    command: [worker, evolve]

  dream:
    <<: *afterturn
    command: [worker, dream]

volumes:
  home:
