# Each controller's objectives: it is failing for at most 1% of the time, and reconciles 95% of changes within 60 s.
# These are warnings, since an outage has paged already. Time that is unknown or unverified spends no budget.
groups:
  - name: kubevitals-burn-rates
    interval: 1m  # the sums below count minutes
    rules:
      - record: kubevitals:controller_failing
        expr: max by (cluster, namespace, name) (kubevitals_subject_status{kind="controller", status="failing"})
      - record: kubevitals:changes:rate5m
        expr: max by (cluster, namespace, name) (rate(kubevitals_controller_lag_seconds_count[5m]))
      - record: kubevitals:slow_changes:rate5m
        expr: |
          kubevitals:changes:rate5m
          - max by (cluster, namespace, name) (rate(kubevitals_controller_lag_seconds_bucket{le="60.0"}[5m]))
      - alert: KubevitalsAvailabilityBudgetBurn
        expr: |
          sum_over_time(kubevitals:controller_failing[1h]) / 60 > 14.4 * 0.01
          and sum_over_time(kubevitals:controller_failing[5m]) / 5 > 14.4 * 0.01
        labels: {severity: warning, burn: fast}
        annotations:
          summary: "{{ $labels.name }} in {{ $labels.cluster }} was failing for more than 14.4% of the last hour."
      - alert: KubevitalsLagBudgetBurn
        expr: |
          sum_over_time(kubevitals:slow_changes:rate5m[1h]) > 14.4 * 0.05 * sum_over_time(kubevitals:changes:rate5m[1h])
          and sum_over_time(kubevitals:slow_changes:rate5m[5m]) > 14.4 * 0.05 * sum_over_time(kubevitals:changes:rate5m[5m])
          and 60 * sum_over_time(kubevitals:changes:rate5m[1h]) >= 10  # a share of fewer changes says little
        labels: {severity: warning, burn: fast}
        annotations:
          summary: "{{ $labels.name }} in {{ $labels.cluster }} took over 60 s for more than 72% of changes in the last hour."
      - alert: KubevitalsAvailabilityBudgetBurn
        expr: |
          sum_over_time(kubevitals:controller_failing[6h]) / 360 > 6 * 0.01
          and sum_over_time(kubevitals:controller_failing[30m]) / 30 > 6 * 0.01
        labels: {severity: warning, burn: slow}
        annotations:
          summary: "{{ $labels.name }} in {{ $labels.cluster }} was failing for more than 6% of the last 6 hours."
      - alert: KubevitalsLagBudgetBurn
        expr: |
          sum_over_time(kubevitals:slow_changes:rate5m[6h]) > 6 * 0.05 * sum_over_time(kubevitals:changes:rate5m[6h])
          and sum_over_time(kubevitals:slow_changes:rate5m[30m]) > 6 * 0.05 * sum_over_time(kubevitals:changes:rate5m[30m])
          and 60 * sum_over_time(kubevitals:changes:rate5m[6h]) >= 10  # a share of fewer changes says little
        labels: {severity: warning, burn: slow}
        annotations:
          summary: "{{ $labels.name }} in {{ $labels.cluster }} took over 60 s for more than 30% of changes in the last 6 hours."
