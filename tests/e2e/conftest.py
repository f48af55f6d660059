import functools
import os
import sys
import textwrap

import pytest

from audit_prelude import PRELUDE
from harness.agent import trace, why_no_bpf
from harness.trail import Trail, calls_in_gaps
from harness.workload import Workload

bpf_obstacle = functools.cache(why_no_bpf)


def pytest_runtest_setup(item):
    if item.get_closest_marker("live") and (reason := bpf_obstacle()):
        if os.environ.get("CI", "").lower() in {"true", "1"}:
            pytest.fail(f"live tests never skip in CI: {reason}", pytrace=False)
        pytest.skip(f"BPF is unavailable: {reason}")


@pytest.fixture
def workload(tmp_path):
    """Makes a Workload whose files and truth go to the test's folder."""
    return functools.partial(Workload, tmp_path)


@pytest.fixture
def without_bpf():
    """A prefix that runs a command without the right to load BPF."""
    if os.geteuid() == 0:
        return ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin", "--inh-caps=-all"]
    if not bpf_obstacle():
        pytest.skip("only root can give up the BPF rights that this user has")
    return []


@pytest.fixture
def trail(tmp_path):
    return Trail(tmp_path)


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


@pytest.fixture
def audit(trail, here, tmp_path):
    """Runs Python in `here`, and returns its calls and gaps."""

    def run(code, *options, settings="", prefix=()):
        (tmp_path / "settings.yaml").write_text(settings)
        (tmp_path / "code.py").write_text(f"{PRELUDE}os.chdir('{here}')\n{textwrap.dedent(code)}")
        command = [*prefix, sys.executable, "-BIS", tmp_path / "code.py"]
        summary = trace(command, *trail.options, "--config", tmp_path / "settings.yaml", *options)
        assert trail.verify().returncode == 0
        start, *records, stop = trail.records()
        assert (start["type"], stop["type"]) == ("start", "stop")
        counts = summary.raw["audit"]
        assert counts["recorded"] == sum(record["type"] == "call" for record in records)
        assert counts["withheld"] + counts["lost"] == calls_in_gaps(records)
        return records

    return run
