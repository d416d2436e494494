{{- $name := include "gleason.name" . -}}
# Grades a synthetic core through all three components.
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  annotations: {helm.sh/hook: test}
spec:
  {{- include "gleason.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      image: {{ .Values.image | quote }}
      args:
        - demo
        - --server={{ $name }}:{{ (include "gleason.ports" . | fromYaml).grading.grpc }}
        - --ca=/mnt/tls/ca.crt
        - --token-file=/mnt/callers/token
      {{- include "gleason.container" . | nindent 6 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: tls, mountPath: /mnt/tls, readOnly: true}
        - {name: callers, mountPath: /mnt/callers, readOnly: true}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: tls, secret: {secretName: {{ include "gleason.secret" (list . "tls") | quote }}, items: [{key: ca.crt, path: ca.crt}]}}
    - {name: callers, secret: {secretName: {{ include "gleason.secret" (list . "callers") | quote }}, items: [{key: token, path: token}]}}
