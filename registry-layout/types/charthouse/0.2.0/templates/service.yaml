{{- $scheme := include "charthouse.scheme" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "charthouse.fullname" . }}
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "charthouse.selectorLabels" . | nindent 4 }}
  ports:
    - name: {{ $scheme }}
      appProtocol: {{ $scheme }}
      port: {{ .Values.service.port }}
      targetPort: {{ $scheme }}
---
# Gives each replica a name of its own, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "charthouse.fullname" . }}-headless
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
    app.kubernetes.io/component: replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "charthouse.selectorLabels" . | nindent 4 }}
  ports:
    - name: {{ $scheme }}
      appProtocol: {{ $scheme }}
      port: 8080
      targetPort: {{ $scheme }}
