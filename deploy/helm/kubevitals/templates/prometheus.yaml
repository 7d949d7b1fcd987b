{{- $name := include "kubevitals.fullname" . }}
{{- if (.Values.serviceMonitor).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson (.Values.serviceMonitor.labels | default dict) }}
spec:
  selector:
    matchLabels: {{- include "kubevitals.labels" (dict "root" . "part" "web") | nindent 6 }}
  endpoints:
    - port: http
      honorLabels: true  # `namespace` is a subject's, not ours
      authorization:
        credentials: {name: {{ .Values.serviceMonitor.tokenSecret | default (include "kubevitals.scrapeSecret" .) | quote }}, key: token}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson (.Values.prometheusRule.labels | default dict) }}
{{- $groups := (.Files.Get "files/rules.yaml" | fromYaml).groups }}
{{- if .Values.prometheusRule.burnRates }}
{{- $groups = concat $groups (.Files.Get "files/burn-rates.yaml" | fromYaml).groups }}
{{- end }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
