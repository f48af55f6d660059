"""Whose calls are shed, on the real probe."""

import pytest

from harness.agent import trace
from harness.paths import WORKLOAD
from harness.workload import together

pytestmark = pytest.mark.live


@pytest.mark.parametrize(("mode", "set_point"), [("kernel", "20m"), ("userspace", "60m")])
def test_a_quiet_process_is_not_shed_beside_a_flood(workload, mode, set_point):
    flood = workload("flood", "flood", seconds=3)
    quiet = workload("steady", "quiet", rate=100, count=300)
    command = together(flood.command, quiet.command)
    summary = trace(command, "--shedding", mode, "--set-point", set_point)
    assert summary.program("flood").calls.shed > 0
    assert summary.program("quiet").calls.shed == 0
    assert summary.program("quiet").calls.kept > 0


@pytest.mark.parametrize("named_by", ["exec", "prctl"])
def test_priority_follows_the_name_that_a_process_takes(workload, tmp_path, named_by):
    config = tmp_path / "spillway.yaml"
    config.write_text("policy: priority\npriorities: [{when: proc.name = high, priority: 8}]\n")
    # Both are forked by a shell, which matches no rule.
    floods = [workload("flood", name, seconds=4) for name in ("high", "low")]
    if named_by == "exec":
        for flood in floods:
            link = tmp_path / flood.name
            link.symlink_to(WORKLOAD)
            flood.command[0] = str(link)
    command = together(*(flood.command for flood in floods))
    summary = trace(command, "--config", config, "--set-point", "30m")
    high, low = (summary.program(name).calls for name in ("high", "low"))
    assert high.shed > 0
    assert high.kept > 3 * low.kept > 0
