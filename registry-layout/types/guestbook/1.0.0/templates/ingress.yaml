{{- if eq .Values.expose.kind "ingress" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "guestbook.fullname" . }}
  labels:
    {{- include "guestbook.labels" . | nindent 4 }}
spec:
  {{- with .Values.expose.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- if .Values.expose.tlsSecret }}
  tls:
    - hosts: [{{ .Values.expose.host | quote }}]
      secretName: {{ .Values.expose.tlsSecret | quote }}
  {{- end }}
  rules:
    - host: {{ .Values.expose.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "guestbook.fullname" . }}
                port:
                  name: http
{{- end }}
