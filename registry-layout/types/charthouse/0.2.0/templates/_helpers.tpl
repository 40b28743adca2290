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

{{/* Not empty if the pods have a peer secret. A single replica has one too, so that it answers the replicas that are added later. */}}
{{- define "charthouse.hasPeerSecret" -}}
{{ if and .Values.peers.enabled (or .Values.source.url .Values.config) }}true{{ end }}
{{- end }}

{{- define "charthouse.peerSecretName" -}}
{{ .Values.peers.secret | default (printf "%s-peers" (include "charthouse.fullname" .)) }}
{{- end }}

{{/* The variables that name the replicas. Every pod gets the same list, and recognises itself in it. */}}
{{- define "charthouse.peerEnv" -}}
{{- $name := include "charthouse.fullname" . }}
CHARTHOUSE_PEER_SECRET_FILE: /etc/charthouse/peers/secret
{{- if gt (int .Values.replicas) 1 }}
{{- $urls := list }}
{{- range until (int .Values.replicas) }}
{{- $urls = append $urls (printf "%s://%s-%d.%s-headless.%s.svc:8080" (include "charthouse.scheme" $) $name . $name $.Release.Namespace) }}
{{- end }}
CHARTHOUSE_PEER: {{ join "," $urls | quote }}
CHARTHOUSE_PEER_TIMEOUT: {{ .Values.peers.timeoutSeconds | quote }}
{{- if .Values.tlsSecret }}
{{- /* A certificate rarely names each pod, so the peers expect the name that clients use. */}}
{{- $publicHost := regexReplaceAll "^https?://([^/:]+).*$" .Values.publicUrl "${1}" }}
CHARTHOUSE_PEER_TLS_NAME: {{ coalesce .Values.peers.tlsName $publicHost (printf "%s.%s.svc" $name .Release.Namespace) | quote }}
{{- if .Values.peers.caSecret }}
CHARTHOUSE_PEER_CA: /etc/charthouse/peer-ca/ca.crt
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Fails for values that can't be used with config, and for secrets that would end up in the ConfigMap. */}}
{{- define "charthouse.checkConfig" -}}
{{- if or .Values.source.url .Values.source.branch .Values.source.httpsSecret .Values.webhookSecret .Values.ociPrefix }}
{{- fail "With config, leave source.url, source.branch, source.httpsSecret, webhookSecret and ociPrefix empty. Each registry has its own." }}
{{- end }}
{{- range $name, $registry := required "Set config.registries." .Values.config.registries }}
{{- if regexMatch "^([a-z+]+://[^/@]*:[^/]*@|(git\\+)?https?://[^/]*@)" (toString $registry.source) }}
{{- fail (printf "The source of %s holds a password or a token. Put the URL in one of configSecrets, and name it in sourceFile." $name) }}
{{- end }}
{{- if $registry.webhookSecret }}
{{- fail (printf "The webhookSecret of %s would be in a ConfigMap. Put it in one of configSecrets, and name it in webhookSecretFile." $name) }}
{{- end }}
{{- range $file := compact (list $registry.sourceFile $registry.webhookSecretFile) }}
{{- if and (hasPrefix "/etc/charthouse/secrets/" $file) (not (has (base (dir $file)) $.Values.configSecrets)) }}
{{- fail (printf "%s reads %s. Add %s to configSecrets." $name $file (base (dir $file))) }}
{{- end }}
{{- end }}
{{- end }}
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
{{- if include "charthouse.hasPeerSecret" . }}
peers: {name: {{ include "charthouse.peerSecretName" . | quote }}, keys: [secret]}
{{- with .Values.peers.caSecret }}
peer-ca: {name: {{ quote . }}, keys: [ca.crt]}
{{- end }}
{{- end }}
{{- with .Values.signing.secret }}
signing: {name: {{ quote . }}, keys: {{ toJson $.Values.signing.keys }}}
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
{{- if and .Values.configSecrets (not .Values.config) }}
{{- fail "Set config, or nothing would use configSecrets." }}
{{- end }}
{{- if or .Values.source.url .Values.config }}
{{- if .Values.config }}
{{- include "charthouse.checkConfig" . }}
CHARTHOUSE_SERVER_CONFIG: /etc/charthouse/config/server.yaml
{{- else }}
CHARTHOUSE_SOURCE: {{ .Values.source.url | quote }}
{{- end }}
CHARTHOUSE_POLL: {{ .Values.source.pollSeconds | quote }}
CHARTHOUSE_FETCH_TIMEOUT: {{ .Values.source.fetchTimeoutSeconds | quote }}
{{- else if or .Values.source.branch .Values.source.httpsSecret .Values.source.sshSecret .Values.source.caSecret }}
{{- fail "Set source.url, or the pods would serve the demo." }}
{{- else }}
CHARTHOUSE_DEMO: "true"
{{- end }}
{{- if include "charthouse.hasPeerSecret" . }}
{{- include "charthouse.peerEnv" . }}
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
