"""The metrics endpoint, as Prometheus's own programs see it."""

import json
import socket
import subprocess
import urllib.error
import urllib.parse

import pytest

from harness.agent import Agent
from harness.metrics import fetch
from harness.process import Process, wait_until
from harness.workload import then_linger

pytestmark = pytest.mark.live


@pytest.fixture
def served(workload):
    """An agent whose metrics show all of a finished workload, and that workload's truth."""
    load = workload("family", "subject", count=20)
    with Agent(then_linger(load.command)) as agent:
        # The shell becomes cat only after the workload has ended.
        agent.scrape_when(lambda m: m.select("spillway_calls_total", program="cat"), "the end")
        yield agent, load.truth()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_metrics_are_exact_and_promtool_is_content(served):
    agent, truth = served
    metrics = agent.scrape()
    for (kind, direction), io in truth.io.items():
        labels = {"program": "subject", "kind": kind, "direction": direction}
        assert metrics.total("spillway_io_bytes_total", **labels) == io.bytes
        assert metrics.total("spillway_io_operations_total", **labels) == io.operations
        assert metrics.total("spillway_io_errors_total", **labels) == io.errors

    lint = subprocess.run(
        ["promtool", "check", "metrics"],
        input=metrics.text,
        text=True,
        capture_output=True,
        check=False,
    )
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")


def test_healthz_answers_and_other_paths_do_not(served):
    agent, _ = served
    fetch(f"http://{agent.address}/healthz")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"http://{agent.address}/nothing")


def test_prometheus_scrapes_the_agent_and_answers_a_query(served, tmp_path):
    agent, truth = served
    config = tmp_path / "prometheus.yaml"
    job = {"job_name": "spillway", "static_configs": [{"targets": [agent.address]}]}
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    query = 'sum(spillway_io_bytes_total{program="subject",kind="net",direction="write"})'
    flags = [f"--config.file={config}", f"--web.listen-address={address}"]

    with Process(["prometheus", *flags, f"--storage.tsdb.path={tmp_path / 'tsdb'}"]) as server:
        wait_until(lambda: "ready to receive" in server.stderr, "Prometheus to start")
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        result = wait_until(lambda: json.loads(fetch(url))["data"]["result"], "a first scrape")
    assert float(result[0]["value"][1]) == truth.io["net", "write"].bytes
