"""Settings at start-up and on reload."""

import signal

import pytest

from harness.agent import Agent
from harness.paths import SPILLWAY
from harness.process import Process

BAD_FILES = {
    "bare number": ("policy: fair\nset_point: 50\n", 2, "50m"),
    "unknown key": ("policy: fair\n\nset_piont: 50m\n", 3, "set_piont"),
    "unknown mode": ("shedding: sometimes\n", 1, "sometimes"),
    "bad filter": ("priorities:\n  - when: proc.nmae = x\n    priority: 2\n", 2, "proc.nmae"),
}


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "spillway.yaml"
    path.write_text("set_point: 30m\npolicy: fair\n")
    return path


def wait_for_settings(agent, cores, policy="fair", reloaded=1):
    def shown(metrics):
        return (
            metrics.total("spillway_set_point_cores") == pytest.approx(cores)
            and metrics.total("spillway_config_info", policy=policy) == 1
            and metrics.total("spillway_config_info") == 1
            and metrics.total("spillway_config_last_reload_successful") == reloaded
        )

    agent.scrape_when(shown, f"a set-point of {cores} and the {policy} policy")


@pytest.mark.parametrize(("text", "line", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_its_line_and_cause(config, tmp_path, text, line, cause):
    config.write_text(text)
    started = tmp_path / "started"
    for arguments in (
        ["check-config", config],
        ["run", "--config", config, "--", "touch", started],
    ):
        with Process([SPILLWAY, *arguments]) as agent:
            assert agent.wait() == 2
            assert f"spillway.yaml:{line}" in agent.stderr
            assert cause in agent.stderr
    assert not started.exists()


def test_check_config_prints_settings_that_it_accepts_again(config):
    with Process([SPILLWAY, "check-config", config]) as first:
        assert first.wait() == 0
        effective = first.stdout
    assert "set_point: 30m" in effective
    config.write_text(effective)
    with Process([SPILLWAY, "check-config", config]) as second:
        assert second.wait() == 0
        assert second.stdout == effective


def test_run_needs_a_scope():
    with Process([SPILLWAY, "run", "--listen", "off"]) as agent:
        assert agent.wait() == 2
        assert "--pid" in agent.stderr


@pytest.mark.live
@pytest.mark.parametrize(("flags", "cores"), [([], 0.04), (["--set-point", "60m"], 0.06)])
def test_flags_override_the_environment_which_overrides_the_file(config, flags, cores):
    with Agent(["cat"], "--config", config, *flags, env={"SPILLWAY_SET_POINT": "40m"}) as agent:
        wait_for_settings(agent, cores)


@pytest.mark.live
def test_saving_the_file_changes_the_settings(config):
    with Agent(["cat"], "--config", config) as agent:
        wait_for_settings(agent, 0.03)
        config.write_text("set_point: 70m\npolicy: priority\n")
        wait_for_settings(agent, 0.07, "priority")

        # Most editors save by renaming a new file over the old one.
        draft = config.with_suffix(".tmp")
        draft.write_text("set_point: 15m\n")
        draft.replace(config)
        wait_for_settings(agent, 0.015)
        agent.finish()


@pytest.mark.live
def test_sighup_reloads_a_file_that_was_not_saved(config):
    with Agent(["cat"], "--config", config) as agent:
        wait_for_settings(agent, 0.03)
        assert "settings reloaded" not in agent.stderr
        agent.send_signal(signal.SIGHUP)
        agent.wait_for_log("settings reloaded")
        agent.finish()


@pytest.mark.live
def test_a_bad_reload_keeps_the_old_settings_until_the_file_is_mended(config):
    with Agent(["cat"], "--config", config) as agent:
        wait_for_settings(agent, 0.03)
        draft = config.with_suffix(".tmp")
        draft.write_text("policy: priority\nset_point: 70\n")
        draft.replace(config)
        agent.wait_for_log(r"keeping the old settings: .*spillway\.yaml:2")
        wait_for_settings(agent, 0.03, reloaded=0)

        config.write_text("set_point: 70m\n")
        wait_for_settings(agent, 0.07)
        agent.finish()
