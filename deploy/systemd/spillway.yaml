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

# A tamper-evident trail of execs, connections and changes to files. Make its key first:
#   install -d -m 700 /var/lib/spillway && spillway audit keygen /var/lib/spillway/audit.key
# The service can write only under /var/lib/spillway. The agent rewrites the key file as the key
# moves on, so it cannot be a read-only secret or a systemd credential, and must have no backup.
#audit:
#  directory: /var/lib/spillway/audit
#  key: /var/lib/spillway/audit.key
#  max_size: 1GiB
