"""What the agent gives up once it traces, and what a traced command does not get."""

import os
import pwd
import re
import signal
import socket
from pathlib import Path

import pytest

from harness.agent import Agent
from harness.paths import SPILLWAY
from harness.process import Process

pytestmark = pytest.mark.live
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has these to give up")

CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, KILL = (1 << bit for bit in (0, 1, 2, 3, 5))
NET_BIND_SERVICE, SYS_PTRACE, SYS_NICE = (1 << bit for bit in (10, 19, 23))
NOBODY = pwd.getpwnam("nobody")


def parse_status(text):
    return {key: value.strip() for key, value in re.findall(r"(\w+):(.*)", text)}


def capabilities(agent):
    """Those of all its threads together."""
    held = 0
    for thread in Path(f"/proc/{agent.pid}/task").iterdir():
        status = parse_status((thread / "status").read_text())
        assert status["NoNewPrivs"] == "1"
        for name in ("CapInh", "CapPrm", "CapEff", "CapAmb"):
            held |= int(status[name], 16)
    return held


def output_of(command, *options):
    with Agent(command, *options) as agent:
        agent.finish()
        return agent.stdout


@as_root
@pytest.mark.parametrize(
    ("mode", "kept"), [("kernel", SYS_NICE), ("userspace", SYS_NICE | SYS_PTRACE | DAC_READ_SEARCH)]
)
def test_no_thread_keeps_more_than_it_needs(tmp_path, mode, kept):
    config = tmp_path / "spillway.yaml"
    config.write_text(f"containers: {{docker_socket: {tmp_path}/absent.sock}}")
    options = ["--shedding", mode, "--config", config, "--grpc", f"unix:{tmp_path}/api.sock"]
    with Process(["cat"]) as subject, Agent(subject.pid, *options) as agent:
        agent.wait_until_tracing()
        assert len(list(Path(f"/proc/{agent.pid}/task").iterdir())) > 3
        assert capabilities(agent) == kept
        subject.release("x" * 100)
        assert agent.finish().total("file", "write").bytes == 100


@as_root
def test_files_in_another_users_home_still_work(tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    config, summary = home / "spillway.yaml", home / "summary.json"
    config.write_text("set_point: 20m")
    summary.write_text("old")
    for path in (config, summary, home):
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    with Process(["cat"]) as subject, Agent(subject.pid, "--config", config) as agent:
        agent.wait_until_tracing()
        assert capabilities(agent) == SYS_NICE | DAC_READ_SEARCH
        config.write_text("set_point: 30m")
        agent.wait_for_log("settings reloaded: 30 millicores")
    with Process([SPILLWAY, "run", "--listen", "off", "--summary", summary, "--", "true"]) as agent:
        assert agent.wait() == 0, agent.stderr
    assert summary.read_text().startswith("{")
    assert summary.stat().st_uid == NOBODY.pw_uid


@as_root
def test_a_reserved_port_is_still_served():
    with socket.socket() as probe:
        port = next(p for p in range(900, 1024) if probe.connect_ex(("127.0.0.1", p)) != 0)
    with Process([SPILLWAY, "run", "--listen", f"127.0.0.1:{port}", "--", "true"]) as agent:
        assert agent.wait() == 0, agent.stderr
        assert f"serving metrics on http://127.0.0.1:{port}/metrics" in agent.stderr


def test_a_command_has_only_the_descriptors_that_the_agent_was_given(tmp_path):
    listing = output_of(["sh", "-c", "ls /proc/$$/fd; true"], "--grpc", f"unix:{tmp_path}/api.sock")
    assert listing.split() == ["0", "1", "2"]


@as_root
@pytest.mark.parametrize(
    ("user", "uid", "gid"),
    [
        ("nobody", NOBODY.pw_uid, NOBODY.pw_gid),
        ("54321", 54321, 54321),
        ("nobody:54321", NOBODY.pw_uid, 54321),
        ("root", 0, 0),
    ],
)
def test_user_runs_the_command_without_privileges(user, uid, gid):
    status = parse_status(output_of(["cat", "/proc/self/status"], "--user", user))
    assert status["Uid"].split() == [str(uid)] * 4
    assert status["Gid"].split() == [str(gid)] * 4
    assert set(status["Groups"].split()) <= {str(gid)}
    assert {int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")} == {0}


@as_root
def test_another_users_command_is_traced_and_gets_its_signals():
    script = 'printf "%s %s" "$USER" "$HOME"; exec cat'
    expected = f"nobody {NOBODY.pw_dir}"
    with Agent(["sh", "-c", script], "--user", "nobody") as agent:
        agent.scrape_when(lambda m: m.total("spillway_calls_total", program="cat"), "cat to run")
        assert capabilities(agent) == SYS_NICE | KILL
        agent.send_signal(signal.SIGTERM)
        agent.wait_for_log("cat ")  # the table at exit
        assert agent.wait() == 128 + signal.SIGTERM
        assert "still running" not in agent.stderr
        assert agent.stdout == expected
        assert agent.summary().program("sh").io["file", "write"].bytes == len(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--user", "no-such", "--", "true"], "there is no user 'no-such'"),
        (["--user", "0:no-such", "--", "true"], "there is no group 'no-such'"),
        (["--user", "4294967295", "--", "true"], "there is no user '4294967295'"),
        (["--user", "nobody", "--pid", os.getpid()], "--user says who runs a command"),
    ],
)
def test_a_bad_user_is_refused(arguments, message):
    with Process([SPILLWAY, "run", *arguments]) as agent:
        assert agent.wait() == 2
        assert message in agent.stderr


@as_root
def test_a_user_that_cannot_be_had_is_refused_before_the_command_runs():
    run = [SPILLWAY, "run", "--user", "nobody", "--", "echo", "ran"]
    with Process(["setpriv", "--bounding-set=-setuid", *run]) as agent:
        assert (agent.wait(), agent.stdout) == (1, "")
        assert "without CAP_SETUID and CAP_SETGID; run as root" in agent.stderr
