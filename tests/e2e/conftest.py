import functools
import os

import pytest

from harness.agent import why_no_bpf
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
