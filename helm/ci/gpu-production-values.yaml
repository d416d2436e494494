# Needs these Secrets, the Prometheus Operator and KEDA.
secrets: {tls: gleason-tls, callers: gleason-callers}
storage: {s3: "s3://gleason/store", s3Secret: gleason-s3, databaseSecret: gleason-database}
slides:
  buckets: ["s3://gleason/scans"]
models: {s3: "s3://gleason/models", revision: "1"}
grading:
  replicas: 2
  maxReplicas: 6
  env: {GLEASON_WORKERS: "4"}
tiling:
  replicas: 2
  maxReplicas: 8
  resources: {requests: {cpu: "4", memory: 3Gi}, limits: {memory: 8Gi}}
  env: {GLEASON_THREADS: "8"}
triton:
  gpus: 1
  replicas: 2
  maxReplicas: 4
monitoring:
  operator: true
  prometheus: http://prometheus-operated.monitoring:9090
