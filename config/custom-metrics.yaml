# Counts failed opens under /etc by program, as spillway_custom_etc_open_failures_total.
# docs/custom-metrics.md is the reference.

custom_metrics:
  - name: etc_open_failures
    when: evt.type in (open, openat, openat2) and evt.failed = true and fd.name startswith /etc/
    labels: {program: proc.name}
    max_series: 100
