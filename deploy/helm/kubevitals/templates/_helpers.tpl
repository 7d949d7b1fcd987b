{{- define "kubevitals.config" -}}
{{- $account := ternary (printf "%s/%s-metrics" .Release.Namespace .Release.Name) nil .Values.rbac.metricsToken -}}
{{- $defaults := dict "metrics_account" $account "namespaces" .Values.rbac.namespaces -}}
{{- range $key, $value := .Values.config }}{{ $_ := set $defaults $key $value }}{{ end -}}
{{ toYaml $defaults }}
{{- end -}}

{{- define "kubevitals.labels" -}}
app.kubernetes.io/name: kubevitals
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .part }}
{{- end -}}

{{- define "kubevitals.placement" -}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
priorityClassName: {{ quote .Values.priorityClassName }}
tolerations: {{ toJson .Values.tolerations }}
nodeSelector: {{ toJson .Values.nodeSelector }}
affinity: {{ toJson (.Values.affinity | default dict) }}
enableServiceLinks: false
securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
{{- end -}}

{{- define "kubevitals.podLabels" -}}
{{ toYaml (merge (include "kubevitals.labels" . | fromYaml) (.root.Values.podLabels | default dict)) }}
{{- end -}}

{{/* An environment variable, from existingSecret or from the Secret that Kubernetes fills. */}}
{{- define "kubevitals.secret" -}}
{{- $own := dict "name" .root.Values.existingSecret "key" .variable -}}
{{- $filled := dict "name" (printf "%s-%s" .root.Release.Name .secret) "key" "token" -}}
{name: {{ .variable }}, valueFrom: {secretKeyRef: {{ toJson (ternary $filled $own (not .root.Values.ownSecrets)) }}}}
{{- end -}}

{{- define "kubevitals.redisPassword" -}}
{{ include "kubevitals.secret" (dict "root" . "variable" "REDIS_PASSWORD" "secret" "redis-password") }}
{{- end -}}

{{- define "kubevitals.confined" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end -}}

{{/* A role and its binding: in one namespace if one is given, else cluster-wide. */}}
{{- define "kubevitals.grant" }}
{{- $kind := ternary "Role" "ClusterRole" (not (empty .namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {name: {{ .name }}{{ with .namespace }}, namespace: {{ quote . }}{{ end }}}
rules: {{ .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {name: {{ .name }}{{ with .namespace }}, namespace: {{ quote . }}{{ end }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects: [{kind: ServiceAccount, name: {{ .account | default .root.Release.Name }}, namespace: {{ .root.Release.Namespace }}}]
{{- end }}
