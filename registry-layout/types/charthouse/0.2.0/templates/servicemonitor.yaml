{{- if .Values.serviceMonitor.enabled -}}
{{- $needsToken := .Values.tokensSecret }}
{{- if .Values.config }}
{{- $readers := dig "metrics" "read" list .Values.config }}
{{- if not $readers }}
{{- fail "Nobody may read /metrics. List the name of Prometheus's token, or anyone, in config.metrics.read." }}
{{- end }}
{{- $needsToken = or .Values.serviceMonitor.tokenSecret (not (has "anyone" $readers)) }}
{{- end }}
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
      {{- if $needsToken }}
      authorization:
        credentials:
          name: {{ required "/metrics needs a token. Set serviceMonitor.tokenSecret." .Values.serviceMonitor.tokenSecret | quote }}
          key: token
      {{- end }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
