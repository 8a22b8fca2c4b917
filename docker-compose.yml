# Jurat for a team. docs/operating/deploying.md says what goes in .env, and how to add HTTPS.
name: jurat

# Docker's default keeps a log for ever. This one rotates it.
x-logging: &logging
  driver: local

x-jurat: &jurat
  build: .
  init: true
  restart: unless-stopped
  logging: *logging
  # Your settings and the judges' keys.
  env_file: .env
  environment:
    JURAT_HOME: /data
    JURAT_URL: ${JURAT_URL:-http://localhost:8000}
    DATABASE_URL: postgres://jurat@postgres:5432/jurat
    # Apart from the address, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
  volumes:
    # The secret key, and the uploads that the web app leaves for a worker.
    - home:/data
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web:
    <<: *jurat
    command: [jurat, serve, --host, 0.0.0.0, --port, "8000", --processes, "${WEB_PROCESSES:-2}"]
    ports:
      # For a proxy on this machine, which adds HTTPS.
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/healthz")
      interval: 10s
      timeout: 15s
      start_period: 2m

  worker:
    <<: *jurat
    command: [jurat, worker]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD, jurat, worker, --check]
      interval: 1m
      timeout: 30s
      start_period: 2m

  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: *logging
    command:
      - postgres
      - --max_connections=200
      # A statement that failed, and an error's details, would put case text in the log.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: jurat
      POSTGRES_DB: jurat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on a socket file alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, jurat]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    logging: *logging
    # It only wakes workers, so it has nothing to keep.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

volumes:
  home:
  postgres:
