# Lets a kubevitals that runs elsewhere read this cluster. It may read no Secret, and stores nothing here.
# Delete any rule marked optional; docs/deploy.md says what each exposes, and what is lost without it.
apiVersion: v1
kind: Namespace
metadata: {name: kubevitals}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubevitals, namespace: kubevitals}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals}
rules:
  - {apiGroups: [""], resources: [namespaces, pods, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, controllerrevisions], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list, watch]}
  # optional: accessReviews
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # optional: logs
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # optional: proxy
  - {apiGroups: [""], resources: [pods/proxy, services/proxy], verbs: [get]}
  # optional: portForward
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  # optional: apiMetrics
  - {nonResourceURLs: [/metrics], verbs: [get]}
  # optional: profileGroups (the rest of this role)
  - {apiGroups: [cert-manager.io, acme.cert-manager.io, postgresql.cnpg.io, apiextensions.crossplane.io, pkg.crossplane.io, source.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io, image.toolkit.fluxcd.io, templates.gatekeeper.sh, karpenter.sh, serving.knative.dev, kueue.x-k8s.io, tekton.dev], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [applications, applicationsets], verbs: [list, watch]}
  - {apiGroups: [external-secrets.io], resources: [externalsecrets, clusterexternalsecrets, pushsecrets, clusterpushsecrets], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects, scaledjobs], verbs: [list, watch]}
  - {apiGroups: [kyverno.io], resources: [clusterpolicies, policies], verbs: [list, watch]}
  - {apiGroups: [metallb.io], resources: [ipaddresspools], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
---
# optional: viewerRoles (this role and its binding)
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals-viewer}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
      matchExpressions: [{key: kubernetes.io/bootstrapping, operator: DoesNotExist}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals-viewer}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
---
# optional: metricsToken (everything from here on)
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubevitals-metrics, namespace: kubevitals}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals-metrics}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals-metrics}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals-metrics}
subjects: [{kind: ServiceAccount, name: kubevitals-metrics, namespace: kubevitals}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kubevitals-metrics-token, namespace: kubevitals}
rules: [{apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [kubevitals-metrics], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kubevitals-metrics-token, namespace: kubevitals}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubevitals-metrics-token}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
