# What a team could write with Prometheus and blackbox_exporter. `for` follows kubevitals' hold for the same fault.
groups:
  - name: controllers
    rules:
      - alert: NoReplicaIsReady
        expr: max by (namespace) (probe_success{job="health"}) == 0
        for: 15s
      - alert: ReplicaDown
        expr: min by (namespace) (up{job="pods"}) == 0
        for: 2m
      - alert: QueueNeverWorked
        expr: workqueue_depth > 0 and workqueue_work_duration_seconds_count == 0 and on (pod) leader_election_master_status == 1 unless workqueue_longest_running_processor_seconds > 0
        for: 2m
      - alert: RequestsRefused
        expr: sum by (namespace) (increase(rest_client_requests_total{code=~"401|403|429|5..|<error>"}[1m])) > 1
        for: 15s
      - alert: NotFoundAndIdle
        expr: sum by (namespace) (increase(rest_client_requests_total{code="404"}[1m])) > 1 unless sum by (namespace) (increase(workqueue_work_duration_seconds_count[1m])) > 0
        for: 15s
      - alert: NoLeader
        expr: max by (namespace) (leader_election_master_status) == 0
        for: 30s
      - alert: LeaseNotRenewed
        expr: sum by (namespace) (increase(rest_client_requests_total{method="PUT", code="200"}[30s])) == 0 and max by (namespace) (leader_election_master_status) == 1
      - alert: ReconcileHung
        expr: workqueue_longest_running_processor_seconds > 600
      - alert: OnlyErrors
        expr: sum by (namespace) (increase(controller_runtime_reconcile_total{result="error"}[1m])) > 0 unless sum by (namespace) (increase(controller_runtime_reconcile_total{result!="error"}[1m])) > 0
        for: 5m
      - alert: Backlog
        expr: workqueue_depth >= 100
        for: 5m
      - alert: HotLoop
        expr: rate(workqueue_work_duration_seconds_count[30s]) >= 50
        for: 5m
      - alert: WebhookDown
        expr: probe_success{job="webhooks"} == 0
        for: 15s
      - alert: CertificateExpires
        expr: probe_ssl_earliest_cert_expiry{job="certificates"} - time() < 4 * 86400
      - alert: ApiServiceDown
        expr: label_replace(aggregator_unavailable_apiservice == 1, "namespace", "$1", "name", "v1\\.metrics\\.([^.]+)\\..*")
        for: 30s
