apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
data:
  config.yaml: | {{- include "kubevitals.config" . | nindent 4 }}
---
{{- $name := printf "%s-generated" .Release.Name }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $password := $kept.REDIS_PASSWORD | default (randAlphaNum 32 | b64enc) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace }}}
data:
  KUBEVITALS_SECRET_KEY: {{ $kept.KUBEVITALS_SECRET_KEY | default (randAlphaNum 64 | b64enc) }}
  {{- if .Values.redis.enabled }}
  REDIS_PASSWORD: {{ $password }}
  REDIS_URL: {{ printf "redis://:%s@%s-redis:6379" (b64dec $password) .Release.Name | b64enc }}
  {{- end }}
