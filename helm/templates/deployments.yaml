{{- $name := include "gleason.name" . }}{{ $storage := .Values.storage }}
{{- if ne (empty $storage.s3) (empty $storage.databaseSecret) }}
{{- fail "storage.s3 and storage.databaseSecret go together" }}
{{- end }}
{{- if and (not $storage.s3) (gt (max .Values.grading.replicas .Values.grading.maxReplicas) 1) }}
{{- fail "several grading replicas need storage.s3 and storage.databaseSecret" }}
{{- end }}
{{- if and .Values.models.claim .Values.models.s3 }}
{{- fail "give models.claim or models.s3, not both" }}
{{- end }}
{{- range $component, $ports := include "gleason.ports" . | fromYaml }}
{{- $own := get $.Values $component }}{{ $triton := eq $component "triton" }}
{{- $selector := include "gleason.selector" (list $ $component) }}
{{- $volumes := include "gleason.volumes" (list $ $component) | fromYaml }}
{{- $resources := deepCopy $own.resources }}{{ $tolerations := $own.tolerations }}
{{- if $own.gpus }}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" $own.gpus)) }}
{{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{ $selector | nindent 4 }}
spec:
  {{- if le (int $own.maxReplicas) (int $own.replicas) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ $selector | nindent 6 }}
  template:
    metadata:
      labels: {{ $selector | nindent 8 }}
        {{- if $volumes.store }}
        gleason-grader/store: {{ $name | quote }}
        {{- end }}
      annotations:
        checksum/models: {{ toJson $.Values.models | sha256sum }}
    spec:
      {{- include "gleason.pod" $ | nindent 6 }}
      serviceAccountName: {{ $.Values.serviceAccountName | default "default" | quote }}
      terminationGracePeriodSeconds: 90 # the pause before SIGTERM, and the minute's drain
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $tolerations }}
      {{- if $volumes.store }}
      affinity: # the volume can be on one node only
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {gleason-grader/store: {{ $name | quote }}}}
      {{- else }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $selector | nindent 14 }}
      {{- end }}
      initContainers:
        - name: models
          image: {{ $.Values.image | quote }}
          args:
            - repository
            - /mnt/models
            {{- if or $.Values.models.s3 $.Values.models.claim }}
            - {{ printf "--from=%s" ($.Values.models.s3 | default "/mnt/own") | quote }}
            {{- end }}
          {{- include "gleason.s3" $ | nindent 10 }}
          {{- include "gleason.container" $ | nindent 10 }}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
          volumeMounts:
            - {name: models, mountPath: /mnt/models}
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.models.claim }}
            - {name: own, mountPath: /mnt/own, readOnly: true}
            {{- end }}
      containers:
        - name: {{ $component }}
          image: {{ $own.image | default $.Values.image | quote }}
          {{- if $triton }}
          args: [tritonserver, --model-repository=/mnt/models, --grpc-max-connection-age=60000]
          {{- else }}
          args: {{ include "gleason.arguments" (list $ $component) | nindent 12 }}
          {{- include "gleason.s3" $ | nindent 10 }}
          {{- end }}
          env:
            - {name: HOME, value: /tmp}
            {{- if and (eq $component "grading") $storage.databaseSecret }}
            - name: GLEASON_DATABASE
              valueFrom: {secretKeyRef: {name: {{ $storage.databaseSecret | quote }}, key: url}}
            {{- end }}
            {{- range $key, $value := $own.env }}
            - {name: {{ $key | quote }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
          ports:
            {{- range $port, $number := $ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          {{- /* Grading stays ready while Triton is down: it still takes cases, and gives results. */}}
          {{- $ready := get (dict "grading" "/readyz/gleason.v1.CaseService" "tiling" "/readyz" "triton" "/v2/health/ready") $component }}
          {{- $live := $triton | ternary "/v2/health/live" "/healthz" }}{{ $port := $triton | ternary "http" "metrics" }}
          startupProbe: {httpGet: {path: {{ $live }}, port: {{ $port }}}, periodSeconds: 2, failureThreshold: 600}
          livenessProbe: {httpGet: {path: {{ $live }}, port: {{ $port }}}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: {{ $ready }}, port: {{ $port }}}, periodSeconds: 5, timeoutSeconds: 5}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # until callers have heard that it is going
          resources: {{ toJson $resources }}
          {{- include "gleason.container" $ | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- range $volume, $_ := $volumes }}
            - {name: {{ $volume }}, mountPath: /mnt/{{ $volume }}, readOnly: {{ or (ne $volume "store") (ne $component "grading") }}}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- range $volume, $source := $volumes }}
        - {{ merge (dict "name" $volume) $source | toJson }}
        {{- end }}
        {{- with $.Values.models.claim }}
        - {name: own, persistentVolumeClaim: {claimName: {{ . | quote }}, readOnly: true}}
        {{- end }}
{{- if gt (max $own.replicas $own.maxReplicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $component }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ $selector | nindent 6 }}
{{- end }}
{{- end }}
{{- if not $storage.s3 }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}-store
  annotations: {helm.sh/resource-policy: keep} # it holds the results
spec:
  accessModes: [ReadWriteOnce]
  {{- with $storage.className }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources: {requests: {storage: {{ $storage.size }}}}
{{- end }}
