"""Custom metrics on the real probe, against counts that the workload knows."""

import json
import subprocess
import sys

import pytest

from harness.agent import Agent
from harness.paths import SPILLWAY

FAILED_OPENS = 20_000
WRITES = 60_000

# Every descriptor is reopened, so most of the kept writes follow an open that was shed.
WORKLOAD = f"""
import os, sys
directory = os.open("/etc", os.O_RDONLY)
for i in range({WRITES}):
    fd = os.open(sys.argv[1] + ("/a" if i % 3 else "/b"), os.O_WRONLY | os.O_CREAT)
    os.write(fd, b"x" * (10 if i % 3 else 7))
    os.close(fd)
    if i < {FAILED_OPENS}:
        try:
            os.open("spillway-has-no-such-file", os.O_RDONLY, dir_fd=directory)
        except FileNotFoundError:
            pass
"""

CONFIG = """
custom_metrics:
  - name: failed_opens
    when: evt.type = openat and evt.failed = true and fd.name startswith /etc/spillway-has
  - name: written
    when: evt.type = write and fd.directory = {directory}
    labels: {{file: fd.filename}}
    sum: evt.rawres
  - name: bounded
    when: evt.type = write and fd.directory = {directory}
    labels: [evt.rawtime]
    max_series: 5
"""


def measure(directory, *options):
    config = directory / "custom.yaml"
    config.write_text(CONFIG.format(directory=directory))
    with Agent([sys.executable, "-c", WORKLOAD, directory], "--config", config, *options) as agent:
        calls = agent.finish().calls
        return calls, json.loads((agent.directory / "summary.json").read_text())["custom_metrics"]


@pytest.mark.live
@pytest.mark.parametrize("mode", ["kernel", "userspace"])
def test_estimates_are_within_their_stated_error(tmp_path, mode):
    calls, metrics = measure(tmp_path, "--set-point", "20m", "--shedding", mode)
    assert calls.shed > WRITES / 2
    written = {series["labels"]["file"]: series for series in metrics["written"]}
    assert set(written) == {"a", "b"}
    for series, truth in (
        (metrics["failed_opens"][0], FAILED_OPENS),
        (written["a"], WRITES * 2 // 3 * 10),
        (written["b"], WRITES // 3 * 7),
    ):
        print(mode, truth, series)
        assert series["standard_error"] < 0.3 * truth
        assert abs(series["value"] - truth) <= 5 * series["standard_error"] + 0.01 * truth
    assert len(metrics["bounded"]) == 6
    assert metrics["bounded"][-1]["labels"] == {"evt_rawtime": "(other)"}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("when: evt.buffer contains x", "evt.buffer needs payloads"),
        ("when: toupper(evt.arg.data) = X", "evt.arg.data needs payloads"),
        ("when: fd.sip.name = example.org", "fd.sip.name needs DNS"),
        ("when: evt.type = read, labels: {home: 'proc.env[HOME]'}", "needs the environment"),
        ("when: evt.type = read, labels: [proc.nmae]", "no such field"),
        ("when: evt.type = read, sum: fd.name", "not a number"),
    ],
)
def test_a_field_that_cannot_be_had_is_refused_by_name(tmp_path, entry, cause):
    config = tmp_path / "custom.yaml"
    config.write_text(f"custom_metrics:\n  - {{name: a, {entry}}}\n")
    result = subprocess.run(
        [SPILLWAY, "check-config", config], capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert f"{config}:2" in result.stderr
    assert cause in result.stderr
