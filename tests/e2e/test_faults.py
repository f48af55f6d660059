"""What goes wrong around the agent: it says why in one line, and its figures stay right."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.agent import Agent
from harness.cpu import CpuSampler, mean_cores
from harness.metrics import fetch
from harness.paths import SPILLWAY
from harness.process import Process, wait_until
from harness.summary import counts
from harness.workload import then_linger, together

pytestmark = pytest.mark.live
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")


def run(*options):
    return [SPILLWAY, "run", *options, "--", "echo", "ran"]


def with_tmpfs(directory, command, setup="true"):
    """In a mount namespace of its own, with one page of room at `directory`."""
    script = f'mount -t tmpfs -o size=4k tmpfs "$0" && {setup} && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, directory, *command]


def assert_refused(command, cause, remedy):
    with Process(command) as agent:
        assert (agent.wait(), agent.stdout) == (1, ""), agent.stderr
        (line,) = agent.stderr.splitlines()
    assert re.fullmatch(f"spillway: .*{cause}.*; .*{remedy}.*", line)


def outcomes(metrics, program):
    return {
        outcome: metrics.total("spillway_calls_total", program=program, outcome=outcome)
        for outcome in ("kept", "shed", "lost")
    }


@pytest.mark.parametrize("option", ["--listen", "--grpc"])
def test_a_port_in_use(option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        options = {"--listen": "off", option: address}
        words = [word for pair in options.items() for word in pair]
        assert_refused(run(*words), f"{address}: Address already in use", option)


def test_missing_rights(without_bpf):
    assert_refused([*without_bpf, *run()], "without CAP_BPF and CAP_PERFMON", "run as root")


@as_root
def test_no_btf():
    assert_refused(with_tmpfs("/sys/kernel/btf", run()), "BTF is not at", "CONFIG_DEBUG_INFO_BTF")


def test_a_refusal_of_the_probe():
    refusing = [sys.executable, Path(__file__).with_name("refuse_programs.py")]
    assert_refused([*refusing, *run()], "the kernel refused", "log.level: debug")


def test_a_wrong_host_root(tmp_path):
    assert_refused(run("--host-root", tmp_path), "has no /proc", "--host-root")


@as_root
def test_a_full_disk_keeps_the_old_summary_whole_and_the_figures_on_screen(tmp_path):
    summary = shlex.quote(str(tmp_path / "summary.json"))
    agent_then_listing = f'"$@"; status=$?; ls -A {tmp_path}; cat {summary}; exit $status'
    command = [
        *["sh", "-c", agent_then_listing, "sh"],
        *run("--listen", "off", "--summary", tmp_path / "summary.json"),
    ]
    with Process(with_tmpfs(tmp_path, command, setup=f"echo old >{summary}")) as agent:
        assert agent.wait() == 1
        assert agent.stdout.split() == ["ran", "summary.json", "old"]
        *table, last = agent.stderr.splitlines()
    assert any(line.startswith("echo ") for line in table)
    assert re.fullmatch("spillway: cannot write .*: No space left on device; free some .*", last)


def test_a_limit_on_file_size_is_an_error_and_not_a_signal(tmp_path):
    command = run("--listen", "off", "--summary", tmp_path / "summary.json")
    ended = subprocess.run(["prlimit", "--fsize=100", *command], capture_output=True, check=False)
    assert ended.returncode == 1
    assert b"File too large" in ended.stderr
    assert not list(tmp_path.iterdir())


def test_closed_standard_streams_stay_closed_and_no_file_takes_their_place():
    report = "[ -e /proc/$$/fd/0 ] || echo closed; readlink /proc/$PPID/fd/[02]"
    command = [SPILLWAY, "run", "--listen", "off", "--", "sh", "-c", report]
    with Process(["sh", "-c", 'exec "$@" <&- 2>&-', "sh", *command]) as agent:
        assert agent.wait() == 0
        assert agent.stdout.split() == ["closed", "/dev/null", "/dev/null"]


@as_root
def test_after_sigkill_no_program_stays_loaded_and_the_workload_runs_on(workload):
    def is_loaded(program):
        show = ["/usr/sbin/bpftool", "prog", "show", "id", program]
        return subprocess.run(show, capture_output=True, check=False).returncode == 0

    survivor = workload("steady", "survivor", count=10, wait=True)
    with Agent(survivor.command) as agent:
        agent.scrape_when(lambda m: m.select("spillway_calls_total"), "the command to start")
        details = [path.read_text() for path in Path(f"/proc/{agent.pid}/fdinfo").glob("*")]
        links = [text for text in details if "link_id" in text]
        programs = set(re.findall(r"prog_id:\s+(\d+)", "".join(links)))
        assert len(programs) >= 4
        assert all(map(is_loaded, programs))
        agent.send_signal(signal.SIGKILL)
        wait_until(lambda: not any(map(is_loaded, programs)), "the kernel to unload the gate")
        assert agent.wait() == -signal.SIGKILL  # which closes the workload's standard input
        wait_until(lambda: survivor.has_ended, "the workload to finish")
    assert survivor.truth().io["file", "write"].operations == 10


def test_a_stopped_agent_counts_its_full_rings_as_lost_and_then_recovers(workload):
    set_point = 0.1
    flood = workload("flood", "flood", count=3_000_000)
    after = workload("flood", "after", seconds=6)
    script = f"read go; {shlex.join(flood.command)}; cat; {shlex.join(after.command)}"
    with Agent(["sh", "-c", script], "--set-point", f"{set_point * 1000:g}m") as agent:
        agent.scrape_when(lambda m: m.select("spillway_calls_total"), "the command to start")
        agent.send_signal(signal.SIGSTOP)
        agent.send("go\n")
        wait_until(lambda: flood.has_ended, "the flood to end")
        agent.send_signal(signal.SIGCONT)
        scrape = agent.scrape_when(
            lambda m: sum(outcomes(m, "flood").values()) >= flood.truth().calls, "all its calls"
        )
        assert min(outcomes(scrape, "flood").values()) > 0
        with CpuSampler(agent.pid) as cpu:
            agent.release()
            cpu.wait_for_window(4)
        summary = agent.finish()

    for load in (flood, after):
        program, truth = summary.program(load.name), load.truth()
        counted = program.calls.kept + program.calls.shed + program.calls.lost
        assert 0 <= counted - truth.calls <= 2  # the renames that bracket the load
        assert counts(program.io) == counts(truth.io)
    recovered = summary.program("after").calls
    assert recovered.kept > 10 * recovered.lost
    assert mean_cores(cpu.windows()[2:5]) < 1.15 * set_point


def test_a_full_ring_is_lost_rather_than_shed_when_nothing_is_shed(workload):
    flood = workload("flood", "flood", count=1_000_000, wait=True)
    with Agent(then_linger(flood.command), "--shedding", "off") as agent:
        agent.scrape_when(lambda m: m.select("spillway_calls_total"), "the command to start")
        agent.send_signal(signal.SIGSTOP)
        agent.release()
        wait_until(lambda: flood.has_ended, "the flood to end")
        agent.send_signal(signal.SIGCONT)
        calls = agent.finish().calls
    assert calls.shed == 0
    assert calls.lost > calls.kept > 0
    assert calls.offered == pytest.approx(flood.truth().calls, abs=500)  # the rest are the shell's


def test_a_set_point_below_the_floor_is_reported_and_keeps_exact_totals(workload):
    loads = [workload("flood", "flood", seconds=4), workload("steady", "quiet", seconds=4)]
    command = then_linger(together(*(load.command for load in loads)))
    with Agent(command, "--set-point", "1m") as agent:
        scrape = agent.scrape_when(lambda m: m.total("spillway_saturated") == 1, "saturation")
        assert scrape.total("spillway_saturated_seconds_total") > 0
        assert fetch(f"http://{agent.address}/healthz")
        summary = agent.finish()
    for load in loads:
        assert counts(summary.program(load.name).io) == counts(load.truth().io)
