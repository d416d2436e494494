{{- $name := include "gleason.name" . }}{{ $all := include "gleason.ports" . | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  type: {{ .Values.service.type }}
  selector: {{ include "gleason.selector" (list . "grading") | nindent 4 }}
  ports: [{name: grpc, port: {{ $all.grading.grpc }}, targetPort: grpc}]
{{- range $component, $ports := $all }}
{{- $selector := include "gleason.selector" (list $ $component) }}
---
# Headless, so that a caller sees each pod and spreads its calls. One connection would stick to one pod.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{ $selector | nindent 4 }}
spec:
  clusterIP: None
  selector: {{ $selector | nindent 4 }}
  ports:
    - {name: grpc, port: {{ $ports.grpc }}}
    - {name: metrics, port: {{ $ports.metrics }}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-{{ $component }}
spec:
  podSelector:
    matchLabels: {{ $selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $ports.grpc }}}]
      {{- with get (dict "tiling" "grading" "triton" "tiling") $component }}
      from:
        - podSelector:
            matchLabels: {{ include "gleason.selector" (list $ .) | nindent 14 }}
      {{- end }}
    - ports: [{port: {{ $ports.metrics }}}]
      from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ $.Values.monitoring.namespace | quote }}}}
{{- end }}
