"""Whose calls are shed, on the real probe."""

import shutil

import pytest

from harness.agent import Agent, trace
from harness.paths import BUILD, WORKLOAD
from harness.workload import then_linger, together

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


def test_fifty_workers_win_no_larger_share_under_the_container_policy(workload):
    one = workload("flood", "one", seconds=8)
    fifty = workload("processes", "fifty", workers=50, seconds=8)
    # With only 1/51 of the CPUs, the lone process might not even ask for its half of the budget.
    command = together(one.command, ["nice", "-n", "10", *fifty.command])
    summary = trace(command, "--policy", "container", "--set-point", "20m")
    alone, crowd = (summary.program(name).calls for name in ("one", "fifty"))
    assert alone.shed > 0
    assert crowd.kept == pytest.approx(alone.kept, rel=0.3)  # under `fair` it is dozens to one


@pytest.mark.parametrize(
    ("built", "fallbacks"), [("policies/square_root.so", 0), ("tests/policies/bad_nan.so", 1)]
)
def test_a_plugin_sheds_and_a_bad_one_falls_back(workload, tmp_path, built, fallbacks):
    plugin = tmp_path / "policy.so"
    shutil.copyfile(BUILD / built, plugin)
    plugin.chmod(0o755)
    flood = workload("flood", "flood", seconds=1)
    with Agent(then_linger(flood.command), "--policy", plugin, "--set-point", "20m") as agent:
        metrics = agent.scrape_when(
            lambda scrape: scrape.total("spillway_calls_total", program="flood") > 0, "the flood"
        )
        calls = agent.finish().program("flood").calls
        assert agent.stderr.count("drop probability nan") == fallbacks
    assert metrics.total("spillway_policy_fallbacks_total") == fallbacks
    assert calls.shed > calls.kept > 0
