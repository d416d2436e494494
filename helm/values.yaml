# Build the Dockerfile, and push it to where your cluster can pull it.
image: gleason-grader:0.1.0
imagePullSecrets: []

service:
  type: ClusterIP # for callers, on port 50051

# Names of your own Secrets. For each that is empty, the chart makes one and keeps it across upgrades.
secrets:
  tls: "" # tls.crt, tls.key and ca.crt, valid for the Services NAME and NAME-tiling
  callers: "" # callers.csv; and for `helm test`, token
  tiling: "" # callers.csv of the tiling service, and the token that grading calls it with

# With no `s3`, the store and a SQLite database are on one volume, for a single grading replica.
storage:
  size: 50Gi
  className: ""
  s3: "" # s3://BUCKET/PREFIX
  s3Secret: "" # AWS_* variables. Empty if the service account gives access
  databaseSecret: "" # url: postgresql://USER:PASSWORD@HOST/NAME
serviceAccountName: ""

# Where else callers may name slides.
slides:
  claim: "" # a PersistentVolumeClaim; paths start at its top
  buckets: [] # s3://BUCKET/PREFIX

# Your own pipelines, from one of the two. Change `revision` to roll out what they hold now.
models:
  claim: ""
  s3: ""
  revision: ""

# A component autoscales if its maxReplicas is over its replicas. That needs KEDA and monitoring.prometheus.
grading:
  replicas: 1
  maxReplicas: 1
  resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
  nodeSelector: {}
  tolerations: []
  env: {} # further GLEASON_* settings, such as GLEASON_KEEP_DAYS
tiling:
  replicas: 1
  maxReplicas: 1
  resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 4Gi}}
  nodeSelector: {}
  tolerations: []
  env: {GLEASON_THREADS: "4"} # two for each core
triton:
  image: nvcr.io/nvidia/tritonserver:26.07-py3
  gpus: 0
  replicas: 1
  maxReplicas: 1
  resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 8Gi}}
  nodeSelector: {}
  tolerations: []
  env: {}

monitoring:
  namespace: monitoring # only its pods may reach the metrics ports
  operator: false # a ServiceMonitor and a PrometheusRule
  labels: {} # by which your Prometheus selects those two
  prometheus: "" # its URL, for autoscaling
