# The whole service on one host. Only the host itself can reach it: gRPC on 50051, and Grafana on 3000.
name: gleason

x-gleason: &gleason
  image: gleason-grader:0.1.0
  pull_policy: never # `models` builds it
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  volumes: ["models:/mnt/models:ro", /tmp]

x-s3: &s3
  AWS_ACCESS_KEY_ID: gleason
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-only-for-this-host}

x-settings: &settings
  <<: *s3
  AWS_ENDPOINT_URL: http://s3:8333
  GLEASON_STORE: s3://gleason
  GLEASON_MODELS: /mnt/models
  GLEASON_BEHIND_MESH: "true" # Compose's own network, which no other host can reach

services:
  grading:
    <<: *gleason
    command: [serve, --listen=0.0.0.0:50051, --metrics=0.0.0.0:9091, --tiling=tiling:50052]
    environment:
      <<: *settings
      GLEASON_DATABASE: postgresql://gleason:${POSTGRES_PASSWORD:-only-for-this-host}@postgres/gleason
    ports: ["127.0.0.1:50051:50051"]
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9091/readyz')"]
      start_period: 120s
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_started}
      tiling: {condition: service_started}

  tiling:
    <<: *gleason
    command: [tile, --listen=0.0.0.0:50052, --metrics=0.0.0.0:9092, --triton=triton:8001]
    environment: *settings
    stop_grace_period: 90s
    depends_on: [triton]

  models:
    <<: *gleason
    build: ..
    pull_policy: build
    command: [repository, /mnt/models, --from=/mnt/own]
    restart: "no"
    volumes: ["models:/mnt/models", "${OWN_MODELS:-../model_repository}:/mnt/own:ro"]

  triton:
    image: nvcr.io/nvidia/tritonserver:26.07-py3
    command: [tritonserver, --model-repository=/mnt/models, --allow-http=false, --grpc-max-connection-age=60000]
    restart: unless-stopped
    shm_size: 1gb
    stop_grace_period: 45s
    volumes: ["models:/mnt/models:ro"]
    depends_on:
      models: {condition: service_completed_successfully}

  postgres:
    image: postgres:18.1
    restart: unless-stopped
    environment:
      POSTGRES_USER: gleason
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-only-for-this-host}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gleason]
      interval: 2s
      retries: 60
    volumes: ["postgres:/var/lib/postgresql"]

  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1 # only the S3 port asks for credentials
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -volume.max=0
      - -master.volumeSizeLimitMB=256
      - -master.telemetry=false
    restart: unless-stopped
    environment: *s3
    volumes: ["s3:/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/mnt/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["prometheus:/prometheus", "./prometheus.yaml:/mnt/prometheus.yaml:ro", "../helm/alerts.yaml:/mnt/alerts.yaml:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /mnt/dashboard.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    volumes:
      - ./grafana/dashboard.json:/mnt/dashboard.json:ro
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro

volumes: {models: {}, postgres: {}, s3: {}, prometheus: {}}
