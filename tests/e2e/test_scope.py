"""Whom the agent traces, and how it treats the command that it starts."""

import shlex
import signal

import pytest

from harness.agent import Agent
from harness.process import Process, wait_until
from harness.summary import counts
from harness.workload import then_linger, together

pytestmark = pytest.mark.live


def wait_until_ready(process):
    wait_until(lambda: "ready" in process.stdout, "the workload to start")


def test_the_command_keeps_its_streams_and_its_status():
    with Agent(["sh", "-c", "cat; echo complaint >&2; exit 7"]) as agent:
        agent.release("through the agent\n")
        assert agent.wait() == 7
        assert agent.stdout == "through the agent\n"
        assert "complaint\n" in agent.stderr
        assert "cat" in agent.summary().names


def test_a_command_killed_by_a_signal_gives_the_shells_status():
    with Agent(["sh", "-c", "kill -KILL $$"]) as agent:
        assert agent.wait() == 128 + signal.SIGKILL


def test_a_missing_command_is_named():
    with Agent(["no-such-command"]) as agent:
        assert agent.wait() != 0
        assert "no-such-command" in agent.stderr
        assert "No such file" in agent.stderr


def test_a_command_covers_its_descendants_and_not_the_agent(workload):
    child, grandchild = (workload("flood", name, count=1000) for name in ("child", "grandchild"))
    with Agent(together(child.command, together(grandchild.command))) as agent:
        summary = agent.finish()
    for load in (child, grandchild):
        assert counts(summary.program(load.name).io) == counts(load.truth().io)
    assert summary.names <= {"sh", "workload", "child", "grandchild"}


@pytest.mark.parametrize("mode", ["kernel", "userspace"])
def test_pid_covers_existing_and_later_children_and_ends_with_the_process(workload, mode):
    existing = workload("threads", "existing", count=100, wait=True)
    later = workload("processes", "later", count=100)
    script = f"{shlex.join(existing.command)} && {shlex.join(later.command)} && true"
    with Process(["sh", "-c", script]) as parent:
        wait_until_ready(parent)
        with Agent(parent.pid, "--shedding", mode, "--set-point", "500m") as agent:
            agent.wait_until_tracing()
            assert parent.wait() == 0
            summary = agent.finish()
    for load in (existing, later):
        assert counts(summary.program(load.name).io) == counts(load.truth().io)


def test_sigterm_ends_the_agent_with_a_summary_and_spares_the_process(workload):
    load = workload("flood", "subject", count=1000, wait=True)
    script = f"{shlex.join(load.command)} && exec sleep 120"
    with Process(["sh", "-c", script]) as parent, Agent(parent.pid) as agent:
        agent.wait_until_tracing()
        parent.release()
        agent.scrape_when(
            lambda m: m.total("spillway_io_operations_total", program="subject") == 1000,
            "all the writes",
        )
        assert agent.stop().program("subject").io["file", "write"].operations == 1000
        assert parent.status is None


@pytest.mark.parametrize("mode", ["kernel", "userspace", "timeslice", "off"])
def test_a_flood_outside_the_scope_leaves_no_trace(workload, tmp_path, mode):
    outside = workload("flood", "outsider", count=200_000, wait=True, path=tmp_path / "outsider")
    inside = workload("flood", "insider", count=100)
    with Process(outside.command) as outsider:
        wait_until_ready(outsider)
        with Agent(then_linger(inside.command), "--shedding", mode) as agent:
            agent.wait_until_tracing()
            assert outsider.wait() == 0
            metrics = agent.scrape_when(
                lambda m: m.select("spillway_calls_total", program="insider"), "the inside writes"
            )
            summary = agent.finish()
            assert "outsider" not in metrics.text + agent.stderr + str(summary.raw)
    assert summary.program("insider").io["file", "write"].operations == 100
    # Nor is it counted under another name: a shell and two loaders make some dozens of calls.
    assert summary.calls.offered < 1000


def test_the_environment_is_in_no_output():
    with Agent(["sh", "-c", "exec cat"], env={"CANARY": "sing-for-me"}) as agent:
        metrics = agent.scrape_when(
            lambda m: m.select("spillway_calls_total", program="cat"), "cat"
        )
        summary = agent.finish()
        assert "sing-for-me" not in metrics.text + agent.stderr + str(summary.raw)
