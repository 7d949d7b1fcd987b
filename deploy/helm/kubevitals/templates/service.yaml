{{- $labels := include "kubevitals.labels" (dict "root" . "part" "web") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{ toJson ((.Values.service).annotations | default dict) }}
spec:
  type: {{ (.Values.service).type | default "ClusterIP" }}
  selector: {{- $labels | nindent 4 }}
  ports: [{name: http, port: 8000}]
{{- if (.Values.ingress).enabled }}
{{- $host := required "set ingress.host" .Values.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ .Release.Name }}, port: {name: http}}}}]
{{- end }}
{{- if (.Values.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  endpoints:
    - port: http
      honorLabels: true  # `namespace` is a subject's, not ours
      authorization:
        credentials: {name: {{ required "set serviceMonitor.tokenSecret" .Values.serviceMonitor.tokenSecret | quote }}, key: token}
{{- end }}
