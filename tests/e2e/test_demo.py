"""What `make run` shows, with and without the right to load BPF."""

import re
import sys

import pytest

from harness.paths import BUILD, ROOT, SPILLWAY
from harness.process import Process

DEMO = [sys.executable, ROOT / "bench" / "demo.py"]


def run_demo(prefix=()):
    with Process([*prefix, *DEMO], env={"SPILLWAY_BUILD": str(BUILD)}) as demo:
        assert demo.wait() == 0, demo.stderr
        return demo.stdout


@pytest.mark.live
def test_the_live_demo_reports_the_true_totals():
    output = run_demo()
    assert len(re.findall(r"(?m)^ +\d+ +[\d.]+m +20m ", output)) == 10
    assert re.search(r"flood +file write bytes +([\d,]+) +\1 ", output)


def test_without_rights_the_demo_replays(without_bpf):
    output = run_demo(without_bpf)
    assert "Live capture is not possible here" in output
    assert re.search(r"quiet +net write bytes +64,000 +64,000 ", output)


def test_without_rights_the_agent_says_what_is_missing(without_bpf, tmp_path):
    started = tmp_path / "started"
    command = [SPILLWAY, "run", "--listen", "off", "--", "touch", started]
    with Process([*without_bpf, *command]) as agent:
        assert agent.wait() == 1
        assert sum("CAP_BPF" in line for line in agent.stderr.splitlines()) == 1
    assert not started.exists()
