{{- define "gleason.name" -}}
{{ .Release.Name | trunc 48 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "gleason.selector" -}}
app.kubernetes.io/name: gleason-grader
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "gleason.ports" -}}
grading: {grpc: 50051, metrics: 9091}
tiling: {grpc: 50052, metrics: 9092}
triton: {grpc: 8001, metrics: 8002, http: 8000}
{{- end }}

{{/* Takes (list $ KEY of .Values.secrets). */}}
{{- define "gleason.secret" -}}
{{ get (first .).Values.secrets (last .) | default (printf "%s-own-%s" (include "gleason.name" (first .)) (last .)) }}
{{- end }}

{{- define "gleason.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "gleason.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "gleason.s3" -}}
{{- with .Values.storage.s3Secret }}
envFrom: [{secretRef: {name: {{ . | quote }}}}]
{{- end }}
{{- end }}

{{/* The arguments of grading and tiling. Takes (list $ COMPONENT). */}}
{{- define "gleason.arguments" -}}
{{- $ := first . }}{{ $component := last . }}{{ $name := include "gleason.name" $ }}
{{- $ports := include "gleason.ports" $ | fromYaml }}{{ $own := get $ports $component -}}
- {{ eq $component "grading" | ternary "serve" "tile" }}
- --listen=0.0.0.0:{{ $own.grpc }}
- --metrics=0.0.0.0:{{ $own.metrics }}
- --cert=/mnt/tls/tls.crt
- --key=/mnt/tls/tls.key
- --models=/mnt/models
- {{ printf "--store=%s" ($.Values.storage.s3 | default "/mnt/store") | quote }}
{{- if eq $component "grading" }}
- --callers=/mnt/callers/callers.csv
- --tiling={{ $name }}-tiling:{{ $ports.tiling.grpc }}
- --ca=/mnt/tls/ca.crt
- --token-file=/mnt/tiling/token
{{- else }}
- --callers=/mnt/tiling/callers.csv
- --triton={{ $name }}-triton:{{ $ports.triton.grpc }}
{{- if $.Values.slides.claim }}
- --slide-root=/mnt/slides
{{- end }}
{{- range $.Values.slides.buckets }}
- {{ printf "--slide-bucket=%s" . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* By name; each is mounted at /mnt/NAME. Takes (list $ COMPONENT). */}}
{{- define "gleason.volumes" -}}
{{- $ := first . }}{{ $component := last . -}}
models: {emptyDir: {}}
{{- range get (dict "grading" (list "tls" "callers" "tiling") "tiling" (list "tls" "tiling")) $component | default list }}
{{ . }}: {secret: {secretName: {{ include "gleason.secret" (list $ .) | quote }}, defaultMode: 288}}
{{- end }}
{{- if and (ne $component "triton") (not $.Values.storage.s3) }}
store: {persistentVolumeClaim: {claimName: {{ include "gleason.name" $ }}-store}}
{{- end }}
{{- if and (eq $component "tiling") $.Values.slides.claim }}
slides: {persistentVolumeClaim: {claimName: {{ $.Values.slides.claim | quote }}, readOnly: true}}
{{- end }}
{{- end }}
