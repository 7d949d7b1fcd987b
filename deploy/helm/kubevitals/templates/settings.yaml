apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
data:
  config.yaml: | {{- include "kubevitals.config" . | nindent 4 }}
{{- if not .Values.ownSecrets }}
---
# Kubernetes fills these Secrets, so that each render of the chart is the same. Their account has no rights.
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}-keys, namespace: {{ .Release.Namespace }}}
automountServiceAccountToken: false
{{- range list "secret-key" "redis-password" }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  namespace: {{ $.Release.Namespace }}
  annotations: {kubernetes.io/service-account.name: {{ $.Release.Name }}-keys}
{{- end }}
{{- end }}
