import functools
import json
import os
from pathlib import Path

import pytest

from harness.guest import GuestError, GuestResult, Root, boot, why_no_guest
from harness.metrics import Metrics
from harness.paths import SPILLWAY, WORKLOAD
from harness.summary import Summary, counts, parse_channels


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if reason := why_no_guest():
        if os.environ.get("CI", "").lower() in {"true", "1"}:
            pytest.fail(f"guest tests never skip in CI: {reason}", pytrace=False)
        pytest.skip(f"no guest can boot: {reason}")


class Outcome:
    """What a script that uses functions.sh left behind."""

    def __init__(self, result):
        self.files = result.files
        assert result.status == 0, result.console

    def summary(self, run):
        assert self.files[f"{run}.status"] == "0\n", self.files[f"{run}.log"]
        return Summary.parse(self.files[f"{run}.json"])

    def metrics(self, run):
        assert f"{run}.metrics" in self.files, self.files[f"{run}.log"]
        return Metrics(self.files[f"{run}.metrics"])

    def assert_exact(self, run, name, container_id=""):
        truth = counts(parse_channels(json.loads(self.files[f"{name}.truth"])["io"]))
        assert truth
        assert counts(self.summary(run).program(name, container_id).io) == truth


@pytest.fixture(scope="session")
def run_in_guest(tmp_path_factory):
    """Runs a script beside the agent and the workload. Each kernel and script boots once."""
    root = Root(tmp_path_factory.mktemp("root"))
    for program in (SPILLWAY, WORKLOAD, "/usr/bin/setpriv", "/bin/true"):
        root.add_program(program)
    functions = Path(__file__).with_name("functions.sh").read_text()

    @functools.cache
    def attempt(kernel, script):
        root.add_module(kernel, "dummy")
        try:
            return boot(root, functions + script, kernel)
        except GuestError as error:  # kept, so that the next test does not boot again
            return GuestResult(1, str(error), {})

    return lambda kernel, script: Outcome(attempt(kernel, script))
