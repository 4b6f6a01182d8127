# One container:  docker compose up
# A cluster:      docker compose --profile cluster up api worker    (docs/operations.md lists what it needs in .env)

x-densitas: &densitas
  build: .
  restart: unless-stopped
  stop_grace_period: 25s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-keys: &keys
  DENSITAS_API_KEY: ${DENSITAS_API_KEY:-}
  DENSITAS_QUERY_KEY: ${DENSITAS_QUERY_KEY:-}

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: densitas
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-}

x-cluster: &cluster
  <<: *s3-keys
  DENSITAS_DATABASE_URL: postgresql://densitas@postgres/densitas
  PGPASSWORD: ${POSTGRES_PASSWORD:-}
  DENSITAS_STORAGE_URL: s3://densitas
  AWS_ENDPOINT_URL: http://s3:8333

x-stores: &stores
  postgres: {condition: service_healthy}
  s3: {condition: service_started}

services:
  densitas:
    <<: *densitas
    environment: *keys
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: ["data:/data"]

  api:
    <<: *densitas
    profiles: [cluster]
    environment:
      <<: [*keys, *cluster]
      DENSITAS_FIT_WORKERS: 0
    ports: ["127.0.0.1:${CLUSTER_PORT:-8001}:8000"]
    volumes: ["api:/data"] # only for a key that it makes
    depends_on: *stores

  worker:
    <<: *densitas
    profiles: [cluster]
    command: [densitas, worker]
    environment: *cluster
    healthcheck: {disable: true} # it serves no HTTP
    deploy: {replicas: 2}
    depends_on: *stores

  postgres:
    image: docker.io/library/postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: densitas
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # it refuses to start without one
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=densitas]
      interval: 3s
      retries: 40

  # SeaweedFS has ports that ask for no key, and one of them listens wherever its S3 port does. So it has no network,
  # and `s3` passes the S3 protocol alone to its socket.
  seaweedfs:
    image: docker.io/chrislusf/seaweedfs:4.18
    profiles: [cluster]
    restart: unless-stopped
    network_mode: none
    environment: *s3-keys
    entrypoint:
      - sh
      - -c
      - >-
        : "$${AWS_SECRET_ACCESS_KEY:?set S3_SECRET}";
        exec weed server -dir=/data -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.localSocket=/socket/s3 -s3.port.iceberg=0
        -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    volumes: ["s3:/data", "socket:/socket"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]
      interval: 3s
      retries: 40

  s3:
    image: docker.io/alpine/socat:1.8.0.0
    profiles: [cluster]
    restart: unless-stopped
    cap_drop: [ALL]
    entrypoint: [socat, "TCP-LISTEN:8333,fork,reuseaddr,nodelay,backlog=256", "UNIX-CONNECT:/socket/s3"]
    volumes: ["socket:/socket"]
    depends_on:
      seaweedfs: {condition: service_healthy}

volumes:
  data:
  api:
  postgres:
  s3:
  socket:
