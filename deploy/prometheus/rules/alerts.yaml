groups:
  - name: spillway-alerts
    rules:
      - alert: SpillwayDown
        expr: up{job="spillway"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The agent on {{ $labels.instance }} does not answer
          description: Nothing is being counted on this host. The agent's log has the cause.

      - alert: SpillwayAbsent
        expr: absent(up{job="spillway"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Prometheus knows of no agent
          description: Check that agents are running, and that their scrape job is called spillway.

      # By time spent, since the gauge can flap between scrapes.
      - alert: SpillwaySaturated
        expr: rate(spillway_saturated_seconds_total[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} cannot meet its set-point
          description: It sheds all that it can. Raise set_point, or lower metrics.max_series.

      - alert: SpillwayLosingEvents
        expr: |
          sum without (outcome) (rate(spillway_host_calls_total{outcome="lost"}[5m]))
            / sum without (outcome) (rate(spillway_host_calls_total{outcome=~"kept|lost"}[5m]))
            > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} is losing events
          description: >-
            {{ $value | humanizePercentage }} of the calls that it means to keep meet a full ring.
            Check whether a CPU limit is throttling it.

      - alert: SpillwayReloadRefused
        expr: spillway_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} refused its new settings
          description: The old ones apply, and it would not start again. Its log names the line.

      # One is enough, since the call cannot be had again. Withheld calls are a flooder's own.
      - alert: SpillwayAuditLosingCalls
        expr: increase(spillway_audit_calls_total{outcome="lost"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The audit trail on {{ $labels.instance }} has lost protected calls
          description: >-
            They met a full ring or disk, and the trail's gap records say which. Check the disk, and
            whether a CPU limit is throttling the agent.

      - alert: SpillwayAuditWriteFailing
        expr: increase(spillway_audit_write_failures_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: The agent on {{ $labels.instance }} cannot write its audit trail
          description: Records wait in memory, and then are lost. The agent's log has the cause.
