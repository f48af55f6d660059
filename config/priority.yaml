# Watches a web server and its database more closely than the rest of the machine.

set_point: 1.1%  # of all CPUs
policy: priority

# Each rule is a filter in Falco's language. The first match wins, and a process that matches none
# has priority 1. When both flood, priority 4 keeps four times as many calls as priority 1.
priorities:
  - when: proc.name = nginx
    priority: 4
  - when: proc.name in (postgres, mysqld)
    priority: 2
  - when: proc.name = rsync  # backups matter less than the rest
    priority: 0.5
