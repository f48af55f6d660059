# Spillway's settings, each at its default. docs/configuration.md is the reference.
# Saving this file applies set_point, policy, priorities and log.level to a running agent.

# The CPU that the agent may use: millicores (50m), or a percentage of all CPUs (1.1%).
set_point: 50m

# From whom to shed. fair gives every process an equal share of the budget; priority weighs the
# shares by the rules below. priority.yaml has an example. container divides among containers,
# then programs, then processes. A path loads a plugin: see docs/plugins.md.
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

# Counters of your own. custom-metrics.yaml has an example.
custom_metrics: []

# Labels of spillway_host_info: the cluster's name, and a map of your own.
cluster:
tags: {}

containers:
  # The runtimes' sockets under host_root, or "off". Left empty, each is its usual path with
  # --host, and otherwise off.
  docker_socket:
  podman_socket:
  containerd_socket:
  cri_socket:

grpc:
  # The API behind status, top, set and events: unix:PATH, HOST:PORT or "off". Left empty, it is
  # unix:/run/spillway/spillway.sock with --host, and otherwise off. See docs/api.md.
  listen:
  # PEM files. An address other than loopback needs all three.
  tls:
    certificate:
    key:
    ca:

otlp:
  # An OpenTelemetry receiver: HOST:PORT, an http:// or https:// URL, or "off". See docs/otlp.md.
  endpoint: "off"
  # Whether to send without TLS. A URL's scheme overrides it.
  insecure: false
  # PEM files: the agent's own certificate and key, and who signed the receiver's.
  tls:
    certificate:
    key:
    ca:
  headers: {}
  interval: 10s
  timeout: 10s

audit:
  # Where to keep the audit trail. Left empty, there is none. See docs/audit.md.
  directory:
  # The private key from `spillway audit keygen`. The agent rewrites this file.
  key:
  # The protected calls. default is exec, connect, open_write, unlink, rename, chmod, setuid,
  # ptrace, mount and module. The others are open_read, chown, link, mkdir, bind, kill, namespace,
  # bpf and io_uring.
  calls: [default]
  # Each process's allowance. Calls beyond it are counted in a gap record.
  calls_per_second: 1000
  # Past this size, the oldest file is removed.
  max_size: 1GiB

log:
  # trace, debug, info, warning, error, critical or "off".
  level: info
