apiVersion: v1
kind: Service
metadata:
  name: {{ include "guestbook.fullname" . }}
  labels:
    {{- include "guestbook.labels" . | nindent 4 }}
spec:
  {{- if eq .Values.expose.kind "loadBalancer" }}
  type: LoadBalancer
  {{- with .Values.expose.sourceRanges }}
  loadBalancerSourceRanges:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "guestbook.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
