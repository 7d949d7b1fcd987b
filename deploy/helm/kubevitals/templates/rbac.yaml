{{- define "kubevitals.rules" -}}
- {apiGroups: [""], resources: [namespaces, pods, services], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, controllerrevisions], verbs: [list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list, watch]}
{{- if .accessReviews }}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
{{- if .logs }}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
{{- if .proxy }}
- {apiGroups: [""], resources: [pods/proxy, services/proxy], verbs: [get]}
{{- end }}
{{- if .portForward }}
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- end }}
{{- if and .apiMetrics (not .namespaces) }}
- {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
{{- if .profileGroups }}
{{ include "kubevitals.operatorRules" . }}
{{- end }}
{{- range $group, $plurals := .customResources }}
- {apiGroups: [{{ quote $group }}], resources: {{ toJson $plurals }}, verbs: [list, watch]}
{{- end }}
{{- range .customResourceGroups }}
{{- if not (regexMatch "^[a-z0-9-]+(\\.[a-z0-9-]+)+$" .) }}{{ fail "rbac.customResourceGroups takes API groups by name; * or the core group would expose Secrets" }}{{ end }}
- {apiGroups: [{{ . }}], resources: ["*"], verbs: [list, watch]}
{{- end }}
{{- end -}}

{{- $name := include "kubevitals.fullname" . }}
{{- if ne (toString .Values.serviceAccount.create) "false" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "kubevitals.account" . }}
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
{{- if ne (toString .Values.rbac.create) "false" }}
{{- range .Values.rbac.namespaces | default (list "") }}
{{- include "kubevitals.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "kubevitals.rules" $.Values.rbac)) }}
{{- end }}
{{- if .Values.rbac.viewerRoles }}
{{- $viewer := printf "%s-viewer" $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $viewer }}}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
      matchExpressions: [{key: kubernetes.io/bootstrapping, operator: DoesNotExist}]
{{- range .Values.rbac.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "RoleBinding" "ClusterRoleBinding" (not (empty .)) }}
metadata: {name: {{ $viewer }}{{ with . }}, namespace: {{ quote . }}{{ end }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $viewer }}}
subjects: [{kind: ServiceAccount, name: {{ include "kubevitals.account" $ }}, namespace: {{ $.Release.Namespace }}}]
{{- end }}
{{- end }}
{{- if .Values.rbac.metricsToken }}
{{- $metrics := printf "%s-metrics" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $metrics }}, namespace: {{ .Release.Namespace }}}
automountServiceAccountToken: false
{{- include "kubevitals.grant" (dict "root" . "name" $metrics "account" $metrics "rules" "[{nonResourceURLs: [/metrics], verbs: [get]}]") }}
{{- $mint := printf "[{apiGroups: [''], resources: [serviceaccounts/token], resourceNames: [%s], verbs: [create]}]" $metrics }}
{{- include "kubevitals.grant" (dict "root" . "name" (printf "%s-token" $metrics) "namespace" .Release.Namespace "rules" $mint) }}
{{- end }}
{{- end }}
