"""The audit trail of an agent that is killed, stopped or out of disk."""

import os
import random
import shlex
import signal
import time
from pathlib import Path

import pytest

from harness import intrusion
from harness.agent import Agent, trace
from harness.paths import SPILLWAY
from harness.process import Process, wait_until
from harness.trail import calls_in_gaps

pytestmark = pytest.mark.live
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")


@pytest.fixture
def unlimited(tmp_path):
    """Options under which a flood is recorded, as far as the agent keeps up."""
    config = tmp_path / "settings.yaml"
    config.write_text("set_point: 1000m\naudit: {calls_per_second: 1000000}")
    return ["--config", config]


def flood_in(directory):
    (directory / "flooded").touch()
    flood = shlex.join(intrusion.FLOODS["protected"])
    return ["sh", "-c", f"cd {shlex.quote(str(directory))}; echo ready; read go; {flood}; read go"]


def flooded_calls(process, directory):
    (directory / "stop").touch()
    return int(wait_until(lambda: process.stdout.split()[2:], "the flood to end")[0])


def test_after_sigkill_every_sealed_block_verifies_and_the_stop_shows(trail, tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("audit: {max_size: 8MiB}")  # so that some kills meet a rotation
    moments = random.Random(1)
    sealed = 0
    for _ in range(4):
        with Agent(flood_in(tmp_path), *trail.options, "--config", config) as agent:
            agent.wait_until_tracing()
            agent.send("\n")
            time.sleep(moments.uniform(0, 0.7))
            agent.send_signal(signal.SIGKILL)
            assert agent.wait() == -signal.SIGKILL
        verdict = trail.verify()
        assert verdict.returncode == 0, verdict.stderr
        assert "unclean" in verdict.stdout
        assert sealed <= (sealed := trail.records()[-1]["block"])

    trace(["true"], *trail.options, "--config", config)
    assert trail.verify().returncode == 0
    assert trail.records("start")[-1]["previous_stop"] == "unclean"
    trace(["true"], *trail.options, "--config", config)
    assert trail.records("start")[-1]["previous_stop"] == "clean"


def test_records_are_sealed_while_the_agent_runs(trail, tmp_path):
    with Agent(["sh", "-c", f": >{tmp_path}/early; read go"], *trail.options) as agent:
        agent.wait_until_tracing()
        wait_until(lambda: "early" in str(trail.records()), "the record")
        assert trail.verify().returncode == 0


def test_an_agent_that_fails_to_start_has_stopped_cleanly(trail, tmp_path):
    (tmp_path / "taken").touch()
    with Agent(["true"], *trail.options, "--grpc", f"unix:{tmp_path}/taken") as agent:
        assert agent.wait() == 1
    assert [record["type"] for record in trail.records()] == ["start", "stop"]


def test_a_full_ring_is_a_gap_and_keeps_room_for_others(trail, tmp_path, unlimited):
    *shell, steps = flood_in(tmp_path)
    with Agent([*shell, f"{steps}; : >late; echo done; cat"], *trail.options, *unlimited) as agent:
        wait_until(lambda: "ready" in agent.stdout, "the shell")
        agent.send_signal(signal.SIGSTOP)
        agent.send("\n\n")
        (flood,) = wait_until(lambda: children_of_command(agent), "the flood to start")
        wait_until(lambda: cpu_ticks(flood) > 100, "the flood to fill the ring")
        calls = flooded_calls(agent, tmp_path)
        wait_until(lambda: "done" in agent.stdout, "the late call")
        agent.send_signal(signal.SIGCONT)
        counts = agent.finish().raw["audit"]
    records = trail.records()
    assert {record["cause"] for record in records if record["type"] == "gap"} == {"ring_full"}
    assert sum(r.get("syscall") == "chmod" for r in records) + calls_in_gaps(records) == calls
    assert counts["lost"] == calls_in_gaps(records)
    assert f"{tmp_path}/late" in {record.get("path") for record in records}


def children_of_command(agent):
    (command,) = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text().split()
    return Path(f"/proc/{command}/task/{command}/children").read_text().split()


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))


@pytest.fixture
def small_disk(trail):
    """A prefix that runs a command where the trail's directory is a tmpfs, and its path here."""
    trail.directory.mkdir()
    mount = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    with Process(["unshare", "--mount", "sh", "-c", mount, trail.directory]) as keeper:
        wait_until(lambda: keeper.stdout, "the mount")
        trail.directory = Path(f"/proc/{keeper.pid}/root{trail.directory}")
        yield ["nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt"]


def fill(directory):
    room = os.statvfs(directory)
    (directory / "ballast").write_bytes(bytes(room.f_bavail * room.f_bsize - (8 << 20)))


@as_root
@pytest.mark.parametrize("freed", [True, False])
def test_a_full_disk(trail, tmp_path, small_disk, unlimited, freed):
    fill(trail.directory)
    options = ["--listen", "off", *trail.options, *unlimited]
    with Process([*small_disk, SPILLWAY, "run", *options, "--", *flood_in(tmp_path)]) as agent:
        agent.send("\n")
        wait_until(lambda: "No space left on device; " in agent.stderr, "the disk to fill")
        (flood,) = children_of_command(agent)
        began = cpu_ticks(flood)
        wait_until(lambda: cpu_ticks(flood) > began + 150, "the agent's memory to fill too")
        calls = flooded_calls(agent, tmp_path)
        assert trail.verify().returncode == 0
        if freed:
            (trail.directory / "ballast").unlink()
            wait_until(lambda: "can be written again" in agent.stderr, "the agent to notice")
        agent.send("\n")
        assert agent.wait() == (0 if freed else 1), agent.stderr

    verdict, records = trail.verify(), trail.records()
    assert verdict.returncode == 0, verdict.stderr
    assert ("unclean" in verdict.stdout) != freed
    recorded = sum(record.get("syscall") == "chmod" for record in records)
    assert recorded > 1000
    if freed:
        assert "disk" in {record.get("cause") for record in records}
        assert recorded + calls_in_gaps(records) == calls
