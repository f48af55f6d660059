rule_files: [../rules/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: each alert fires for the sick agent alone, and not at once
    interval: 1m
    input_series:
      - {series: 'up{job="spillway",instance="well"}', values: 1x20}
      - {series: 'up{job="spillway",instance="sick"}', values: 0x20}
      - {series: 'up{job="other",instance="other"}', values: 0x20}
      - {series: 'spillway_saturated_seconds_total{instance="well"}', values: 0+6x20}
      - {series: 'spillway_saturated_seconds_total{instance="sick"}', values: 0+55x20}
      - {series: 'spillway_host_calls_total{instance="well",outcome="kept"}', values: 0+1000x20}
      - {series: 'spillway_host_calls_total{instance="well",outcome="lost"}', values: 0+1x20}
      - {series: 'spillway_host_calls_total{instance="sick",outcome="kept"}', values: 0+1000x20}
      - {series: 'spillway_host_calls_total{instance="sick",outcome="shed"}', values: 0+900000x20}
      - {series: 'spillway_host_calls_total{instance="sick",outcome="lost"}', values: 0+50x20}
      - {series: 'spillway_config_last_reload_successful{instance="well"}', values: 1x20}
      - {series: 'spillway_config_last_reload_successful{instance="sick"}', values: 0x20}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SpillwayDown",instance="sick"}', value: 1}
          - {labels: '{alertname="SpillwaySaturated",instance="sick"}', value: 1}
          - {labels: '{alertname="SpillwayLosingEvents",instance="sick"}', value: 1}
          - {labels: '{alertname="SpillwayReloadRefused",instance="sick"}', value: 1}

  - name: one lost call or failed write fires at once and then clears, and a flooder fires nothing
    interval: 1m
    input_series:
      - {series: 'up{job="spillway",instance="well"}', values: 1x30}
      - {series: 'spillway_audit_calls_total{instance="well",outcome="withheld"}', values: 0+900x30}
      - {series: 'spillway_audit_calls_total{instance="well",outcome="lost"}', values: 7x30}
      - {series: 'spillway_audit_calls_total{instance="ring",outcome="lost"}', values: 0x4 1x25}
      - {series: 'spillway_audit_write_failures_total{instance="well"}', values: 3x30}
      - {series: 'spillway_audit_write_failures_total{instance="disk"}', values: 0x4 1x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SpillwayAuditLosingCalls",instance="ring"}', value: 1}
          - {labels: '{alertname="SpillwayAuditWriteFailing",instance="disk"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: no agent at all
    interval: 1m
    input_series:
      - {series: 'up{job="other",instance="other"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SpillwayAbsent"}', value: 1}
