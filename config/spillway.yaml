# Spillway's settings, each at its default. docs/configuration.md is the reference.
# Saving this file applies set_point, policy, priorities and log.level to a running agent.

# The CPU that the agent may use: millicores (50m), or a percentage of all CPUs (1.1%).
set_point: 50m

# From whom to shed. fair gives every process an equal share of the budget; priority weighs the
# shares by the rules below. priority.yaml has an example.
policy: fair
priorities: []

# Where to shed: kernel, userspace, timeslice or "off".
shedding: kernel

# Where the host's /proc and sockets are mounted.
host_root: /

prometheus:
  # Serves /metrics and /healthz: HOST:PORT, "[IPV6]:PORT", :PORT for all IPv4 addresses, or "off".
  listen: 127.0.0.1:9544

metrics:
  # Past this many series, detail and then programs fold into "(other)".
  max_series: 10000
  # How long an ended series stays.
  retention: 5m
  # How long a new series reads 0, so that increase() sees a short job.
  warmup: 0s

log:
  # trace, debug, info, warning, error, critical or "off".
  level: info
