"""The scopes that reach beyond a test's own processes, on Debian's kernels."""

import json
import re

import pytest

from harness.guest import KERNELS

V1 = "/tmp/pids"
V2 = "/sys/fs/cgroup"

# Programs and their cgroups. Those named early-* start before the agent.
CONTAINED = {
    "early-v1": (f"{V1}/docker/{'a1' * 32}", "a1" * 6),
    "early-v2": (f"{V2}/system.slice/docker-{'a2' * 32}.scope", "a2" * 6),
    "late-v1": (f"{V1}/docker/{'b1' * 32}", "b1" * 6),
    "late-v2": (f"{V2}/machine.slice/libpod-{'b2' * 32}.scope", "b2" * 6),
}

HOST = f"""
mount_cgroup_v1 {V1}
for early in "early-v1 {CONTAINED["early-v1"][0]}" "early-v2 {CONTAINED["early-v2"][0]}"; do
  set -- $early
  until_go | (enter $2; load $1 flood --count 500 --wait >/tmp/$1.ready) &
  early_jobs="$early_jobs $!"
  await test -s /tmp/$1.ready
done

spillway audit keygen /tmp/key
start_agent host spillway run --host --audit /tmp/trail --audit-key /tmp/key
touch /tmp/go
wait $early_jobs
(enter {CONTAINED["late-v1"][0]}; load late-v1 flood --count 500)
(enter {CONTAINED["late-v2"][0]}; load late-v2 flood --count 500)
(enter {V2}/system.slice/backup.service; load in-unit flood --count 500)
load family family --count 20
load flood flood --count 50000
insmod /modules/dummy.ko && rmmod dummy

# Once these are stopped, /proc and a scrape describe the same moment.
(enter {V2}/docker/{"c3" * 32}; exec workload threads --workers 5 --seconds 600 --name threaded) &
threaded=$!
workload processes --workers 3 --rate 1 --seconds 600 --name forked &
has_worked() {{ [ "$(cut -d' ' -f14 /proc/$threaded/stat)" -ge 30 ]; }}
has_forked() {{ [ "$(cat /proc/[0-9]*/comm | grep -cx forked)" -eq 4 ]; }}
await has_worked
kill -STOP $threaded
await has_forked
sleep 6
scrape
cat /proc/$threaded/status >/out/threaded.status
cat /proc/$threaded/stat >/out/threaded.stat
kill -KILL $threaded $(grep -lx forked /proc/[0-9]*/comm | cut -d/ -f3)
spillway status --json >/out/status.json
/guest/bin/stat -c %F /run/spillway/spillway.sock >/out/socket
stop_agent
spillway audit verify /tmp/trail --public-key /tmp/key.pub
echo $? >/out/verify.status
spillway audit show /tmp/trail | grep -e /out/ -e _module >/out/trail

unshare --pid --fork --mount-proc spillway run --host 2>/out/namespace.log
echo $? >/out/namespace.status
"""


def cgroup_script(hierarchy, *options):
    return f"""
mkdir -p {hierarchy}/watched/below {hierarchy}/watched-not
rm /tmp/go
until_go | (enter {hierarchy}/watched; load resident flood --count 500 --wait >/tmp/ready) &
resident=$!
await test -s /tmp/ready

start_agent cgroup spillway run {" ".join(options)}
touch /tmp/go
wait $resident
(enter {hierarchy}/watched/below; load below flood --count 500)
(enter {hierarchy}/watched-not; load outside flood --count 500)
(
  rename_to mover
  printf %100s
  enter {hierarchy}/watched
  printf %20s
  enter {hierarchy}
  printf %3s
) | cat >/dev/null
stop_agent
"""


# As in a container, where only the host root has the host's cgroups.
HOST_ROOT = f"""
mkdir -p /host/proc /host{V2}
mount -t proc proc /host/proc
mount -o move {V2} /host{V2}
"""

PODS, PROGRAMS, MAX_SERIES = 110, 500, 6000

# Program N runs in pod N mod PODS, and writes 1000 + N bytes to a pipe.
CROWD = f"""
echo 'metrics: {{max_series: {MAX_SERIES}}}' >/tmp/crowd.yaml
start_agent crowd spillway run --host --config /tmp/crowd.yaml
for n in $(seq 0 {PROGRAMS - 1}); do
  (
    pod=$((1000 + n % {PODS}))
    enter {V2}/kubepods/pod00000000-0000-0000-0000-00000000$pod/cccccccc${{pod}}{"0" * 52}
    rename_to program-$n
    printf %$((1000 + n))s
  )
done | cat >/dev/null
has_it_all() {{
  scrape_shows . && awk '/^spillway_container_io_bytes_total.*"ipc".*"write"/ {{ sum += $NF }}
    END {{ exit sum < {sum(1000 + n for n in range(PROGRAMS))} }}' /out/crowd.metrics
}}
await has_it_all
stop_agent
"""

SCRIPTS = {
    "6.1": HOST + cgroup_script(V1, "--cgroup", f"{V1}/watched"),
    "6.12": HOST + HOST_ROOT + cgroup_script(f"/host{V2}", "--cgroup /watched --host-root /host"),
}


@pytest.fixture(params=KERNELS)
def guest(request, run_in_guest):
    return run_in_guest(request.param, SCRIPTS[request.param])


@pytest.mark.parametrize("name", ["family", "flood"])
def test_host_totals_are_exact(guest, name):
    guest.assert_exact("host", name)


def test_the_agent_never_counts_itself(guest):
    # It answered scrapes over TCP. The only other spillway is the client, on a UNIX socket.
    summary = guest.summary("host")
    assert summary.program("wget").io["net", "read"].bytes > 0
    assert summary.program("spillway").io["net", "write"].bytes == 0
    assert not guest.metrics("host").select("spillway_calls_total", program="spillway")


def test_clients_find_the_default_socket(guest):
    assert guest.files["socket"] == "socket\n"
    assert "the whole host" in json.dumps(json.loads(guest.files["status.json"]))


@pytest.mark.parametrize("name", CONTAINED)
def test_container_ids_need_no_runtime(guest, name):
    guest.assert_exact("host", name, container_id=CONTAINED[name][1])


def test_a_systemd_unit_is_the_workload(guest):
    series = guest.metrics("host").select("spillway_io_bytes_total", program="in-unit")
    assert {sample.labels["workload"] for sample in series} == {"backup.service"}


@pytest.mark.parametrize(
    ("level", "labels"),
    [("program", {"program": "threaded"}), ("container", {"container_id": "c3" * 6})],
)
def test_resources_agree_with_proc(guest, level, labels):
    def reported(name):
        return guest.metrics("host").total(f"spillway_{level}_{name}", **labels)

    status = dict(re.findall(r"(\w+):\s+(\d+)", guest.files["threaded.status"]))
    user_ticks, system_ticks = map(int, guest.files["threaded.stat"].split()[13:15])
    assert reported("processes") == 1
    assert reported("threads") == int(status["Threads"]) >= 5
    # The kernel sums pages in batches, and the process had another name while it started.
    assert reported("resident_memory_bytes") == pytest.approx(int(status["VmRSS"]) * 1024, rel=0.2)
    assert reported("cpu_seconds_total") == pytest.approx(
        (user_ticks + system_ticks) / 100, rel=0.2
    )


def test_processes_are_counted_by_program_and_for_the_host(guest):
    metrics = guest.metrics("host")
    assert metrics.total("spillway_program_processes", program="forked") == 4
    assert metrics.total("spillway_host_processes") == metrics.total("spillway_program_processes")


def test_it_refuses_a_pid_namespace(guest):
    assert guest.files["namespace.status"] == "1\n"
    assert "inside a PID namespace" in guest.files["namespace.log"]


@pytest.mark.parametrize("name", CONTAINED)
def test_the_audit_trail_names_the_container(guest, name):
    assert guest.files["verify.status"] == "0\n"
    records = map(json.loads, guest.files["trail"].splitlines())
    (record,) = (r for r in records if r.get("path") == f"/out/{name}.truth")
    assert (record["syscall"], record["executable"]) == ("openat", "/usr/bin/workload")
    assert record["container_id"] == CONTAINED[name][1]


def test_the_audit_trail_has_a_module_that_came_and_went(guest):
    records = map(json.loads, guest.files["trail"].splitlines())
    assert [
        (r["syscall"], r["result"], r.get("path") or r.get("name"))
        for r in records
        if r["syscall"].endswith("_module")
    ] == [("finit_module", 0, "/modules/dummy.ko"), ("delete_module", 0, "dummy")]


def test_a_cgroup_scope_covers_its_subtree_only(guest):
    """On a v1 hierarchy under 6.1, and on v2 below --host-root under 6.12."""
    guest.assert_exact("cgroup", "resident")
    guest.assert_exact("cgroup", "below")
    assert not guest.summary("cgroup").names & {"outside", "cat", "spillway"}


def test_a_process_counts_only_while_it_is_in_the_cgroup(guest):
    assert guest.summary("cgroup").program("mover").io["ipc", "write"].bytes == 20


@pytest.fixture
def crowd(run_in_guest):
    return run_in_guest("6.1", CROWD).metrics("crowd")


def test_a_crowded_host_stays_within_max_series(crowd):
    assert crowd.total("spillway_series_folded_total") > 0
    assert len(crowd.samples) <= MAX_SERIES


@pytest.mark.parametrize("name", ["spillway_io_bytes_total", "spillway_container_io_bytes_total"])
def test_each_pod_of_a_crowded_host_has_its_bytes(crowd, name):
    written = {
        f"cccccccc{1000 + pod}": sum(1000 + n for n in range(pod, PROGRAMS, PODS))
        for pod in range(PODS)
    }
    assert written == {
        container: crowd.total(name, container_id=container, kind="ipc", direction="write")
        for container in written
    }
