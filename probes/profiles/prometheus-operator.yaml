name: prometheus-operator
source: {repository: prometheus-operator/prometheus-operator, version: 6adcebc50}
rights:
  - alertmanagers.monitoring.coreos.com
  - prometheusagents.monitoring.coreos.com
  - prometheuses.monitoring.coreos.com
  - thanosrulers.monitoring.coreos.com
controllers:
  - match: {image: "*/prometheus-operator[:@]*"}
    examples:
      - {image: "quay.io/prometheus-operator/prometheus-operator:v0.93.0"}
    metrics_port: 8080  # named http
    client_metrics: prometheus_operator_kubernetes_client_http
    owns:
      - alertmanagers.monitoring.coreos.com
      - prometheusagents.monitoring.coreos.com
      - prometheuses.monitoring.coreos.com
      - thanosrulers.monitoring.coreos.com
    work_counter: prometheus_operator_reconcile_operations_total
    error_counter: prometheus_operator_reconcile_errors_total
    main_queues: [alertmanager, prometheus, prometheus-agent, thanos]  # its status queues succeed while these fail
    status_optional:  # only with the feature gate StatusForConfigurationResources
      - {resource: podmonitors.monitoring.coreos.com}
      - {resource: probes.monitoring.coreos.com}
      - {resource: prometheusrules.monitoring.coreos.com}
      - {resource: scrapeconfigs.monitoring.coreos.com}
      - {resource: servicemonitors.monitoring.coreos.com}
