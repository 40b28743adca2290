{{- if gt (int .Values.replicas) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "charthouse.fullname" . }}
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A pod that has never synced serves nobody, so it must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "charthouse.selectorLabels" . | nindent 6 }}
{{- end }}
