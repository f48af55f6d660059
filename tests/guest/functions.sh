# shellcheck shell=sh
# For the guests' scripts. They wait for conditions, because emulation has no dependable speed.

# Gives up quietly after two minutes, so that a test can show what is missing.
await() {
  tries=240
  until "$@" || [ $((tries -= 1)) -eq 0 ]; do sleep 0.5; done
}

# start_agent NAME COMMAND...: returns once the agent traces, or has ended.
start_agent() {
  run=$1
  echo "starting $run at $(cut -d" " -f1 /proc/uptime) s"
  shift
  : >"/out/$run.log"
  "$@" --summary "/out/$run.json" >>"/out/$run.log" 2>&1 &
  agent=$!
  until grep -q 'info: tracing ' "/out/$run.log" || [ ! -e "/proc/$agent/exe" ]; do sleep 1; done
}

stop_agent() {
  kill "$agent"
  wait "$agent"
  echo $? >"/out/$run.status"
}

# Saves a scrape, and says whether it matches a pattern.
scrape_shows() {
  [ -e "/proc/$agent/exe" ] || return 0
  wget -qO "/out/$run.metrics" http://127.0.0.1:9544/metrics && grep -q "$1" "/out/$run.metrics"
}

# Saves a scrape that includes all that has happened so far.
scrape() {
  for marker in first second; do
    (rename_to "$marker" && echo >/dev/null)
    await scrape_shows "program=\"$marker\""
  done
}

rename_to() { printf %s "$1" >/proc/self/comm; }

# Moves the calling shell to a cgroup.
enter() {
  [ -d "$1" ] || mkdir -p "$1"
  echo 0 >"$1/cgroup.procs"
}

# load NAME COMMAND [OPTION...]: a workload, whose truth becomes NAME.truth.
load() {
  name=$1
  shift
  workload "$@" --name "$name" --truth "/out/$name.truth"
}

# Ends its output when the script creates /tmp/go.
until_go() { until [ -e /tmp/go ]; do sleep 1; done; }

mount_cgroup_v1() {
  mkdir -p "$1"
  mount -t cgroup -o pids cgroup "$1"
}
