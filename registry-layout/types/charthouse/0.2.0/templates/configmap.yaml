{{- if .Values.config -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "charthouse.fullname" . }}
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
data:
  server.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
