{{- $secrets := include "charthouse.secrets" . | fromYaml -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "charthouse.fullname" . }}
  labels:
    {{- include "charthouse.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "charthouse.fullname" . }}-headless
  # A new replica asks all the others, and they answer before they are ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "charthouse.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "charthouse.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      # A Service named charthouse would put CHARTHOUSE_* variables among the settings.
      enableServiceLinks: false
      automountServiceAccountToken: {{ .Values.automountServiceAccountToken }}
      # After the drain, requests in flight get 20 seconds.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 25 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        {{- with int64 .Values.userId }}
        runAsUser: {{ . }}
        runAsGroup: {{ . }}
        fsGroup: {{ . }}
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key, $when := dict "kubernetes.io/hostname" .Values.spread.nodes "topology.kubernetes.io/zone" .Values.spread.zones }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ $when }}
          labelSelector:
            matchLabels:
              {{- include "charthouse.selectorLabels" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: charthouse
          {{- if .Values.image.digest }}
          image: {{ printf "%s@%s" .Values.image.repository .Values.image.digest | quote }}
          {{- else }}
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            {{- if .Values.signing.secret }}
            {{- range .Values.signing.keys }}
            - --signing-key
            - /etc/charthouse/signing/{{ . }}
            {{- end }}
            {{- end }}
          env:
            {{- range $name, $value := mergeOverwrite (include "charthouse.env" . | fromYaml) .Values.extraEnv }}
            - name: {{ quote $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- with .Values.webhookSecret }}
            - name: CHARTHOUSE_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef:
                  name: {{ quote . }}
                  key: secret
            {{- end }}
          ports:
            - name: {{ include "charthouse.scheme" . }}
              containerPort: 8080
          # Not /readyz: a long first sync, or a remote that is down, is no reason for a restart.
          startupProbe:
            {{- include "charthouse.probe" (list . "/healthz") | nindent 12 }}
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          readinessProbe:
            {{- include "charthouse.probe" (list . "/readyz") | nindent 12 }}
            periodSeconds: 3
            failureThreshold: 2
          livenessProbe:
            {{- include "charthouse.probe" (list . "/healthz") | nindent 12 }}
            periodSeconds: 10
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
            {{- range $folder, $_ := $secrets }}
            - name: {{ $folder }}
              mountPath: /etc/charthouse/{{ $folder }}
              readOnly: true
            {{- end }}
            {{- if .Values.config }}
            # The whole volume is mounted, because a file that is mounted alone never changes.
            - name: config
              mountPath: /etc/charthouse/config
              readOnly: true
            {{- end }}
            {{- range $index, $name := .Values.configSecrets }}
            - name: config-secret-{{ $index }}
              mountPath: /etc/charthouse/secrets/{{ $name }}
              readOnly: true
            {{- end }}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: {{ .Values.tmpSize }}
        {{- range $folder, $secret := $secrets }}
        - name: {{ $folder }}
          secret:
            secretName: {{ quote $secret.name }}
            # 0440. The files belong to root, and the process reads them through its group.
            defaultMode: 288
            items:
              {{- range $secret.keys }}
              - key: {{ quote . }}
                path: {{ quote . }}
              {{- end }}
        {{- end }}
        {{- if .Values.config }}
        - name: config
          configMap:
            name: {{ include "charthouse.fullname" . }}
        {{- end }}
        {{- range $index, $name := .Values.configSecrets }}
        - name: config-secret-{{ $index }}
          secret:
            secretName: {{ quote $name }}
            defaultMode: 288
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
