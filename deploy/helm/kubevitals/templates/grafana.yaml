{{- if (.Values.grafanaDashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kubevitals.fullname" . }}-dashboard
  namespace: {{ .Values.grafanaDashboard.namespace | default .Release.Namespace | quote }}
  labels: {{ toJson (.Values.grafanaDashboard.labels | default (dict "grafana_dashboard" "1")) }}
data:
  kubevitals.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
