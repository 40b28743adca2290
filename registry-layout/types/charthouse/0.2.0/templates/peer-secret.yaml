{{- if and (include "charthouse.hasPeerSecret" .) (not .Values.peers.secret) -}}
{{- $name := include "charthouse.peerSecretName" . -}}
{{- /* An upgrade keeps the secret that the cluster has. */ -}}
{{- $existing := dig "data" "secret" "" (lookup "v1" "Secret" .Release.Namespace $name) -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
type: Opaque
data:
  secret: {{ $existing | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
