image:
  # No image is published: build the Dockerfile, and push it to a registry of yours.
  repository: spillway
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The agent's settings, as in docs/configuration.md. set_point, policy, priorities and log.level
# apply to running pods. A change to any other key replaces them.
config:
  set_point: 50m
  metrics:
    # At least the scrape interval plus 10 s, so that a new series is first seen at 0.
    warmup: 60s

# The content of a Sysdig dragent.yaml. `config` is merged over it, and `customerid` is left out.
dragent: {}

# Served on the pod's own address.
port: 9544
# Set this where a pod's first address is IPv6.
ipv6: false

# The nodes' directories that hold a runtime's socket. A socket mounted by itself would go dead
# when its runtime restarts. With none, containers have ids but no names.
runtimeDirectories:
  - /run/containerd
  - /run/crio
  - /run/k3s/containerd

# docs/privileges.md says what each capability is for.
securityContext:
  runAsUser: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    add: [BPF, PERFMON, SYS_NICE]
  seccompProfile:
    type: RuntimeDefault

# No CPU limit: the set-point bounds the agent by shedding, and throttling would lose events.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

nodeSelector:
  kubernetes.io/os: linux
  kubernetes.io/arch: amd64
tolerations:
  - operator: Exists
priorityClassName: ""
podAnnotations: {}

# These two need the Prometheus Operator. `labels` are for its selectors.
podMonitor:
  enabled: true
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  # Whether to record the sysdig_* series as well as to alert.
  sysdigNames: true
  labels: {}
