{{/* At most 52 characters, because a pod's revision label adds 11 and may have 63. */}}
{{- define "charthouse.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{ $name | replace "." "-" | trunc 52 | trimSuffix "-" }}
{{- end }}

{{/* The labels that select the pods. They stay the same across upgrades. */}}
{{- define "charthouse.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "charthouse.labels" -}}
{{ include "charthouse.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* What the pods speak. It is also the name of their port. */}}
{{- define "charthouse.scheme" -}}
{{ if .Values.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{/* The Secrets that are mounted below /etc/charthouse, by folder. Files follow a Secret as it changes. */}}
{{- define "charthouse.secrets" -}}
{{- with .Values.source.httpsSecret }}
https: {name: {{ quote . }}, keys: [username, password]}
{{- end }}
{{- with .Values.source.sshSecret }}
ssh: {name: {{ quote . }}, keys: [ssh-privatekey, known_hosts]}
{{- end }}
{{- with .Values.source.caSecret }}
ca: {name: {{ quote . }}, keys: [ca.crt]}
{{- end }}
{{- with .Values.tokensSecret }}
tokens: {name: {{ quote . }}, keys: [tokens]}
{{- end }}
{{- with .Values.tlsSecret }}
tls: {name: {{ quote . }}, keys: [tls.crt, tls.key]}
{{- end }}
{{- end }}

{{/* The container's variables that have a plain value, as a map. */}}
{{- define "charthouse.env" -}}
CHARTHOUSE_LISTEN: 0.0.0.0:8080
CHARTHOUSE_DATA: /data
CHARTHOUSE_DRAIN: {{ .Values.drainSeconds | quote }}
CHARTHOUSE_LOG_FORMAT: {{ .Values.logFormat }}
{{- if regexMatch "^[a-z+]+://[^/@]*:[^/]*@" .Values.source.url }}
{{- fail "source.url holds a password. Put it in a Secret, and name that in source.httpsSecret." }}
{{- end }}
{{- if .Values.source.url }}
CHARTHOUSE_SOURCE: {{ .Values.source.url | quote }}
CHARTHOUSE_POLL: {{ .Values.source.pollSeconds | quote }}
CHARTHOUSE_FETCH_TIMEOUT: {{ .Values.source.fetchTimeoutSeconds | quote }}
{{- else if or .Values.source.branch .Values.source.httpsSecret .Values.source.sshSecret .Values.source.caSecret }}
{{- fail "Set source.url, or the pods would serve the demo." }}
{{- else }}
CHARTHOUSE_DEMO: "true"
{{- end }}
{{- with .Values.source.branch }}
CHARTHOUSE_BRANCH: {{ quote . }}
{{- end }}
{{- with .Values.publicUrl }}
CHARTHOUSE_PUBLIC_URL: {{ quote . }}
{{- end }}
{{- with .Values.ociPrefix }}
CHARTHOUSE_OCI_PREFIX: {{ quote . }}
{{- end }}
{{- if .Values.tokensSecret }}
CHARTHOUSE_TOKENS: /etc/charthouse/tokens/tokens
{{- end }}
{{- if .Values.tlsSecret }}
CHARTHOUSE_TLS_CERT: /etc/charthouse/tls/tls.crt
CHARTHOUSE_TLS_KEY: /etc/charthouse/tls/tls.key
{{- end }}
{{- if .Values.source.httpsSecret }}
{{- /* Only for the remote's own host, so that a redirect can't collect the password. */}}
{{- $origin := regexFind "^https?://[^/]+" (trimPrefix "git+" .Values.source.url) }}
GIT_CONFIG_COUNT: "1"
GIT_CONFIG_KEY_0: {{ printf "credential.%s.helper" (required "source.httpsSecret needs a source.url that starts with https://." $origin) | quote }}
GIT_CONFIG_VALUE_0: >-
  !f() { for key in username password; do
  IFS= read -r value <"/etc/charthouse/https/$key"; printf '%s=%s\n' "$key" "$value"; done; }; f
{{- end }}
{{- if .Values.source.sshSecret }}
GIT_SSH_COMMAND: >-
  ssh -i /etc/charthouse/ssh/ssh-privatekey -o IdentitiesOnly=yes -o BatchMode=yes
  -o UserKnownHostsFile=/etc/charthouse/ssh/known_hosts -o StrictHostKeyChecking=yes -o UpdateHostKeys=no
{{- end }}
{{- if .Values.source.caSecret }}
GIT_SSL_CAINFO: /etc/charthouse/ca/ca.crt
{{- end }}
{{- end }}

{{/* Takes the root context and a path. */}}
{{- define "charthouse.probe" -}}
{{- $scheme := include "charthouse.scheme" (first .) -}}
httpGet:
  path: {{ last . }}
  port: {{ $scheme }}
  scheme: {{ upper $scheme }}
timeoutSeconds: 5
{{- end }}
