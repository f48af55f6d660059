"""What docs/privileges.md says, for a user who is not root."""

import json

import pytest

SCRIPT = """
as_user() {
  capabilities=$1
  shift
  exec /usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups --no-new-privs \\
    --bounding-set=-all,$capabilities --inh-caps=-all,$capabilities \\
    --ambient-caps=-all,$capabilities "$@"
}

# observe NAME CAPABILITIES [OPTION]: traces root's processes, one of which has a file open.
observe() {
  rm -f /tmp/go /tmp/ready
  (rename_to holder; exec >/tmp/held; : >/tmp/ready; until_go; printf %100s) &
  holder=$!
  await test -e /tmp/ready
  start_agent $1 as_user $2 spillway run --host $3
  touch /tmp/go
  wait $holder
  load $1 flood --count 100 --rate 50 --path /tmp/fresh
  grep -h CapPrm /proc/$agent/task/*/status | sort -u | cut -f2 >/out/$1.capabilities
  (rename_to opener; for _ in $(seq 300); do : >/dev/null; done)
  cut -d' ' -f41 /proc/$agent/stat >/out/$1.policy
  stop_agent
}

mkdir /run/spillway
chown 1000 /run/spillway
for only in bpf perfmon; do
  (as_user +$only spillway run --host) 2>/out/only-$only.log
  echo $? >/out/only-$only.status
done
mkdir /tmp/audit
chown 1000 /tmp/audit
(as_user +bpf spillway audit keygen /tmp/audit/key)
echo 'audit: {directory: trail, key: key, calls_per_second: 1}' >/tmp/audit/settings.yaml
observe least +bpf,+perfmon --config=/tmp/audit/settings.yaml
spillway audit show /tmp/audit/trail | grep '"opener"' >/out/trail
observe nice +bpf,+perfmon,+sys_nice
observe userspace +bpf,+perfmon --shedding=userspace
"""

SCHED_OTHER, SCHED_FIFO = "0\n", "1\n"
CAP_SYS_NICE = 23


@pytest.fixture
def guest(run_in_guest):
    return run_in_guest("6.1", SCRIPT)


def written_paths(summary, program):
    files = summary.raw["files"]
    return {f["path"] for f in files if (f["program"], f["direction"]) == (program, "write")}


def test_bpf_and_perfmon_are_enough_for_exact_totals(guest):
    guest.assert_exact("least", "least")
    assert guest.summary("least").program("holder").io["file", "write"].bytes == 100


def test_bpf_and_perfmon_are_enough_to_name_files_old_and_new(guest):
    assert written_paths(guest.summary("least"), "holder") == {"/tmp/held"}
    assert written_paths(guest.summary("least"), "least") == {"/tmp/fresh"}


@pytest.mark.parametrize(("only", "missing"), [("bpf", "CAP_PERFMON"), ("perfmon", "CAP_BPF")])
def test_it_names_the_capability_that_is_missing(guest, only, missing):
    assert guest.files[f"only-{only}.status"] == "1\n"
    assert f"cannot trace without {missing};" in guest.files[f"only-{only}.log"]


def test_sys_nice_adds_real_time_priority(guest):
    files = guest.files
    assert (files["least.policy"], files["nice.policy"]) == (SCHED_OTHER, SCHED_FIFO)


def test_bpf_and_perfmon_are_given_up_once_the_probe_is_attached(guest):
    held = {run: int(guest.files[f"{run}.capabilities"], 16) for run in ("least", "nice")}
    assert held == {"least": 0, "nice": 1 << CAP_SYS_NICE}


def test_the_audit_trail_needs_no_capability_to_count_its_gaps(guest):
    records = [json.loads(line) for line in guest.files["trail"].splitlines()]
    assert {record["type"] for record in records} == {"call", "gap"}
    assert sum(record.get("count", 1) for record in records) == 300


def test_userspace_shedding_runs_with_bpf_and_perfmon(guest):
    assert guest.summary("userspace").program("userspace").calls.offered >= 100
