# The settings of spillway.service. `spillway check-config FILE` prints every key with its value,
# and share/doc/spillway/examples/spillway.yaml explains them.
# Saving this file applies set_point, policy, priorities and log.level; the rest need a restart.

# The CPU that the agent may use: millicores (50m), or a percentage of all CPUs (1.1%).
set_point: 50m

prometheus:
  # :9544 lets other hosts scrape it.
  listen: 127.0.0.1:9544

metrics:
  # A new series reads 0 for this long, so that increase() sees a short job. Keep it above the
  # scrape interval.
  warmup: 60s
