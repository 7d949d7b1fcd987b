# What is special about well-known controllers, in the form of a user's `controllers` overrides.
controllers:
  - match: {name: kube-controller-manager}
    leases: [kube-controller-manager]
    owns: [deployments.apps, statefulsets.apps, daemonsets.apps]
    metrics_port: 10257
    metrics_scheme: https
  - match: {name: kube-scheduler}
    leases: [kube-scheduler]
    metrics_port: 10259
    metrics_scheme: https
    work_counter: scheduler_schedule_attempts_total
  - match: {image: "*cert-manager-controller*"}
    leases: [cert-manager-controller]
    metrics_port: 9402
    work_counter: certmanager_controller_sync_call_count
    error_counter: certmanager_controller_sync_error_count
  - match: {image: "*fluxcd/*-controller*"}
    relays_errors: true
  - match: {name: "*application-controller", image: "*argocd*"}
    monitor: true
    metrics_port: 8082
    relays_errors: true
  - match: {image: "*crossplane/crossplane*"}
    metrics_port: 8080
    relays_errors: true
  - match: {image: "*karpenter*"}
    metrics_port: 8080
    synced_gauge: karpenter_cluster_state_synced
    busy_queues: ["*"]
  - match: {image: "*external-secrets*"}
    metrics_port: 8080
    relays_errors: true
  - match: {name: "istiod*"}
    container: discovery
    metrics_port: 15014
    work_counter: pilot_k8s_reg_events
  - match: {image: "*knative*"}
    metrics_port: 9090
