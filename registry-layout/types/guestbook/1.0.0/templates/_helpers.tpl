{{- define "guestbook.fullname" -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The labels that select the pods. They stay the same across upgrades. */}}
{{- define "guestbook.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "guestbook.labels" -}}
{{ include "guestbook.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The host and port of Redis, whether the redis chart installs it or not. */}}
{{- define "guestbook.redisAddress" -}}
{{- if .Values.redis.enabled -}}
{{ include "redis.fullname" .Subcharts.redis }}:{{ .Values.redis.port }}
{{- else -}}
{{ required "Set externalRedis when redis.enabled is false." .Values.externalRedis }}
{{- end -}}
{{- end }}
