{{- $name := include "gleason.name" . }}
{{- range $kind, $given := .Values.secrets }}
{{- if not $given }}
{{- $secret := include "gleason.secret" (list $ $kind) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
data:
  {{- with lookup "v1" "Secret" $.Release.Namespace $secret }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- if eq $kind "tls" }}
  {{- $hosts := list "localhost" }}
  {{- range list $name (print $name "-grading") (print $name "-tiling") }}
  {{- $inside := printf "%s.%s" . $.Release.Namespace }}
  {{- $hosts = concat $hosts (list . $inside (print $inside ".svc") (print $inside ".svc.cluster.local")) }}
  {{- end }}
  {{- $ca := genCA (print $name "-ca") 3650 }}{{ $leaf := genSignedCert $name (list "127.0.0.1") $hosts 3650 $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $leaf.Cert }}
  tls.key: {{ b64enc $leaf.Key }}
  {{- else }}
  {{- $token := randAlphaNum 48 }}
  token: {{ b64enc $token }}
  callers.csv: {{ printf "name,group,token\n%s,default,%s\n" (eq $kind "tiling" | ternary "grading" "admin") $token | b64enc }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
