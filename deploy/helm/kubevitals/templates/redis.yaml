{{- if .Values.redis.enabled }}
{{- $labels := include "kubevitals.labels" (dict "root" . "part" "redis") }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-redis, namespace: {{ .Release.Namespace }}}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "kubevitals.placement" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ .Values.redis.image }}
          args: [--save, "", --requirepass, $(REDIS_PASSWORD)]
          env: [{name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: {{ .Release.Name }}-generated, key: REDIS_PASSWORD}}}]
          readinessProbe: {tcpSocket: {port: 6379}}
          resources: {{ toJson .Values.redis.resources }}
          securityContext: {{ include "kubevitals.confined" . }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}-redis, namespace: {{ .Release.Namespace }}}
spec:
  selector: {{- $labels | nindent 4 }}
  ports: [{name: redis, port: 6379}]
{{- end }}
