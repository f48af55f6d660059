"""The Debian package: in a root that has only its dependencies, and under systemd in a guest."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness.capture import flood_beside_quiet
from harness.guest import Root, boot
from harness.paths import BUILD, ROOT
from harness.summary import Summary, counts

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can chroot")

SETTINGS = "etc/spillway/spillway.yaml"
ENABLED = "etc/systemd/system/multi-user.target.wants/spillway.service"

# Another user's process, which has its file open before the agent starts.
EARLY_UNIT = """[Unit]
Before=spillway.service
[Service]
Type=forking
User=nobody
ExecStart=/bin/bash -c 'exec >/dev/shm/early; while sleep 2; do echo; done &'
[Install]
WantedBy=multi-user.target
"""

# Every step runs whatever became of the last, so that one boot shows all that is wrong.
SCRIPT = r"""
settings=/etc/spillway/spillway.yaml
await() { for _ in $(seq 300); do "$@" && return; sleep 1; done; return 1; }
get() { wget -qO- "http://127.0.0.1:9544/$1" 2>/dev/null; }
pid() { systemctl show --value -p MainPID spillway; }
settled() { get healthz >/out/healthz || [ "$(pid)" = 0 ]; }
counted() { get metrics >/out/metrics && grep -q "program=\"$1\"" /out/metrics; }
set_point_is() { spillway status --json | grep -qF "\"set_point_cores\": $1,"; }
started() { [ "$(pid)" != 0 ]; }

await started
await settled
if [ -s /out/healthz ]; then
  spillway status --json >/out/status
  pid >/out/pid-first
  cp /proc/$(pid)/status /out/process
  cp /proc/$(pid)/stat /out/stat
  /usr/bin/dd if=/dev/zero of=/tmp/written bs=1000 count=77 status=none
  await counted dd
  await counted bash

  # The file stays as it is, so only the signal can undo the change.
  spillway set set_point 70m && await set_point_is 0.07 && systemctl reload spillway &&
    await set_point_is 0.05
  echo $? >/out/reload

  cp $settings /tmp/settings
  echo 'policy: nonsense' >>$settings
  systemctl reload spillway
  echo $? >/out/bad-reload
  cp /tmp/settings $settings
  pid >/out/pid-last

  /usr/bin/dpkg --remove spillway
  { pid; ls /run; } >/out/removed
fi
journalctl --no-pager -u spillway >/out/journal
"""


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def inside(root, *command):
    return output("chroot", root, "env", "-i", "PATH=/usr/sbin:/usr/bin", *command)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    (deb,) = directory.glob("spillway_*_amd64.deb")
    return deb


def install(package, root, *others):
    """Fills `root` with Debian's essential packages, the package's dependencies and the package."""
    depends = output("dpkg-deb", "--field", package, "Depends")
    names = [entry.split()[0] for entry in depends.split(",")]
    archive = output(ROOT / "scripts/debian-root.sh", *names, *others).strip()
    output("tar", "-xf", archive, "-C", root, "--exclude=./dev/*")
    (root / "dev/null").touch()  # a plain file will do, and needs no right to make devices
    shutil.copy(package, root / "spillway.deb")
    inside(root, "dpkg", "--install", "/spillway.deb")


@pytest.fixture
def root(package, tmp_path):
    install(package, tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def guest(package, tmp_path_factory):
    directory = tmp_path_factory.mktemp("systemd")
    install(package, directory, "systemd")
    for unused in ("doc", "man", "info", "zoneinfo"):
        shutil.rmtree(directory / "usr/share" / unused, ignore_errors=True)
    Root(directory).add_file("/etc/systemd/system/early.service", EARLY_UNIT)
    inside(directory, "systemctl", "enable", "early.service")
    result = boot(directory, SCRIPT, kernel="6.1", init="/lib/systemd/systemd")
    shutil.rmtree(directory)
    print(result.console, result.files.get("journal"))
    assert result.files.get("healthz"), "the unit did not become healthy"
    return result.files


def test_the_declared_dependencies_are_enough_to_replay(root):
    assert "not stripped" not in output("file", root / "usr/bin/spillway")
    capture = flood_beside_quiet(seconds=1, flood_calls_per_second=1000)
    capture.write(root / "capture.scap")
    arguments = ["/capture.scap", "--config", f"/{SETTINGS}", "--summary", "-"]
    summary = Summary.parse(inside(root, "spillway", "replay", *arguments))
    assert len(summary.programs) == 2
    for process in capture.processes:
        assert counts(summary.program(process.name).io) == counts(process.io)


def test_an_upgrade_keeps_the_operators_choices_and_a_purge_leaves_nothing(root):
    assert (root / ENABLED).is_symlink()
    (root / ENABLED).unlink()
    (root / SETTINGS).write_text("set_point: 20m\n")

    inside(root, "dpkg", "--install", "/spillway.deb")
    assert not (root / ENABLED).is_symlink()
    inside(root, "dpkg", "--remove", "spillway")
    assert (root / SETTINGS).read_text() == "set_point: 20m\n"

    inside(root, "dpkg", "--purge", "spillway")
    assert list(root.rglob("*spillway*")) == [root / "spillway.deb"]


def test_the_unit_starts_at_boot_and_traces_the_host(guest):
    assert json.loads(guest["status"])
    for program in ("dd", "bash"):
        series = rf'^spillway_io_bytes_total{{.*program="{program}"'
        assert re.search(series, guest["metrics"], re.MULTILINE)


def test_the_unit_is_confined_and_still_gets_its_priority(guest):
    process = dict(line.split(":\t", 1) for line in guest["process"].splitlines())
    sys_nice, perfmon, bpf = 23, 38, 39
    assert int(process["CapBnd"], 16) == 1 << sys_nice | 1 << perfmon | 1 << bpf
    assert (process["NoNewPrivs"], process["Seccomp"]) == ("1", "2")
    assert int(guest["stat"].split()[40]) == os.SCHED_FIFO


def test_reload_applies_good_settings_and_fails_on_bad_ones_without_a_restart(guest):
    assert int(guest["reload"]) == 0
    assert int(guest["bad-reload"]) != 0
    assert int(guest["pid-last"]) == int(guest["pid-first"]) != 0


def test_removing_the_package_stops_the_agent(guest):
    pid, *runtime_files = guest["removed"].split()
    assert pid == "0"
    assert "spillway" not in runtime_files
