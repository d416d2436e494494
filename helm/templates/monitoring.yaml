{{- $name := include "gleason.name" . }}
{{- if .Values.monitoring.operator }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gleason-grader, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  endpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: gleason-$1
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec: {{ .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- range $component, $_ := include "gleason.ports" . | fromYaml }}
{{- $own := get $.Values $component }}
{{- if gt (int $own.maxReplicas) (int $own.replicas) }}
{{- $triton := eq $component "triton" }}
{{- $from := printf "{namespace=%q, service=\"%s-%s\"}" $.Release.Namespace $name ($triton | ternary "triton" "grading") }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-{{ $component }}
spec:
  scaleTargetRef: {name: {{ $name }}-{{ $component }}}
  minReplicaCount: {{ $own.replicas }}
  maxReplicaCount: {{ $own.maxReplicas }}
  triggers:
    - type: prometheus
      metricType: {{ $triton | ternary "Value" "AverageValue" }}
      metadata:
        serverAddress: {{ required "autoscaling needs monitoring.prometheus" $.Values.monitoring.prometheus | quote }}
        {{- if $triton }}
        # Milliseconds that a request waits in Triton's queue.
        query: >-
          sum(rate(nv_inference_queue_duration_us{{ $from }}[2m]))
          / clamp_min(sum(rate(nv_inference_request_success{{ $from }}[2m])), 1) / 1000
        threshold: "100"
        {{- else }}
        # Waiting slides for each replica. Every grading replica reports the whole queue.
        query: sum(max by (priority) (gleason_queue_slides{{ $from }}))
        threshold: "20"
        {{- end }}
{{- end }}
{{- end }}
