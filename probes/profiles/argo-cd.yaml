name: Argo CD
source: {repository: argoproj/argo-cd, version: master}
rights:
  - applications.argoproj.io
  - applicationsets.argoproj.io
controllers:
  - match: {name: "*application-controller", image: "*argocd*"}
    examples:
      - {name: argocd-application-controller, image: "quay.io/argoproj/argocd:latest"}
    monitor: true
    metrics_port: 8082
    client_metrics: argocd_kubectl
    owns: [applications.argoproj.io]
    main_queues: [app_reconciliation_queue, app_operation_processing_queue]
    relays_errors: true
    deadlines:
      # Its period can be raised or turned off, in a ConfigMap that kubevitals does not read.
      - resource: applications.argoproj.io
        at: status.reconciledAt
        default_every: 3m
        only_if_seen: true
        unless: {status.health.status: [Unknown]}
  - match: {name: "*applicationset-controller", image: "*argocd*"}
    examples:
      - {name: argocd-applicationset-controller, image: "quay.io/argoproj/argocd:latest"}
    metrics_port: 8080
    owns: [applicationsets.argoproj.io]
    relays_errors: true
