{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "charthouse.fullname" . }}
  labels:
    {{- merge (include "charthouse.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  # Only the headless Service, or each pod would be scraped twice.
  selector:
    matchLabels:
      {{- include "charthouse.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: replicas
  endpoints:
    - port: {{ include "charthouse.scheme" . }}
      scheme: {{ include "charthouse.scheme" . }}
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.tokensSecret }}
      authorization:
        credentials:
          name: {{ required "With tokensSecret, /metrics needs a token. Set serviceMonitor.tokenSecret." .Values.serviceMonitor.tokenSecret | quote }}
          key: token
      {{- end }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
