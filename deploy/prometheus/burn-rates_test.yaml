rule_files: [burn-rates.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kubevitals_subject_status{instance="a",cluster="prod",kind="controller",namespace="ops",name="down",status="failing"}', values: 1x30 stale}
      - {series: 'kubevitals_subject_status{instance="b",cluster="prod",kind="controller",namespace="ops",name="down",status="failing"}', values: 1x30 stale}
      - {series: 'kubevitals_subject_status{instance="a",cluster="prod",kind="controller",namespace="ops",name="blip",status="failing"}', values: 1x3 stale}
      - {series: 'kubevitals_subject_status{instance="a",cluster="prod",kind="controller",namespace="ops",name="idle",status="unverified"}', values: 1x90}
    alert_rule_test:
      - eval_time: 7m
        alertname: KubevitalsAvailabilityBudgetBurn
        exp_alerts: []
      - eval_time: 12m
        alertname: KubevitalsAvailabilityBudgetBurn
        exp_alerts:
          - exp_labels: {severity: warning, burn: fast, cluster: prod, namespace: ops, name: down}
            exp_annotations: {summary: down in prod was failing for more than 14.4% of the last hour.}
      - eval_time: 40m
        alertname: KubevitalsAvailabilityBudgetBurn
        exp_alerts:
          - exp_labels: {severity: warning, burn: slow, cluster: prod, namespace: ops, name: down}
            exp_annotations: {summary: down in prod was failing for more than 6% of the last 6 hours.}
      - eval_time: 70m
        alertname: KubevitalsAvailabilityBudgetBurn
        exp_alerts: []
  - interval: 1m
    input_series:
      - {series: 'kubevitals_controller_lag_seconds_count{cluster="prod",namespace="ops",name="slow"}', values: 0+10x60}
      - {series: 'kubevitals_controller_lag_seconds_bucket{cluster="prod",namespace="ops",name="slow",le="60.0"}', values: 0+1x60}
      - {series: 'kubevitals_controller_lag_seconds_count{cluster="prod",namespace="ops",name="uneven"}', values: 0+10x60}
      - {series: 'kubevitals_controller_lag_seconds_bucket{cluster="prod",namespace="ops",name="uneven",le="60.0"}', values: 0+6x60}
      - {series: 'kubevitals_controller_lag_seconds_count{cluster="prod",namespace="ops",name="quick"}', values: 0+10x60}
      - {series: 'kubevitals_controller_lag_seconds_bucket{cluster="prod",namespace="ops",name="quick",le="60.0"}', values: 0+10x60}
      - {series: 'kubevitals_controller_lag_seconds_count{cluster="prod",namespace="ops",name="rare"}', values: 0x50 2x10}
      - {series: 'kubevitals_controller_lag_seconds_bucket{cluster="prod",namespace="ops",name="rare",le="60.0"}', values: 0x60}
    alert_rule_test:
      - eval_time: 55m
        alertname: KubevitalsLagBudgetBurn
        exp_alerts:
          - exp_labels: {severity: warning, burn: fast, cluster: prod, namespace: ops, name: slow}
            exp_annotations: {summary: slow in prod took over 60 s for more than 72% of changes in the last hour.}
          - exp_labels: {severity: warning, burn: slow, cluster: prod, namespace: ops, name: slow}
            exp_annotations: {summary: slow in prod took over 60 s for more than 30% of changes in the last 6 hours.}
          - exp_labels: {severity: warning, burn: slow, cluster: prod, namespace: ops, name: uneven}
            exp_annotations: {summary: uneven in prod took over 60 s for more than 30% of changes in the last 6 hours.}
