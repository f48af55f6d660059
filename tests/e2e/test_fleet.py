"""What deploy/ ships for a fleet: the Helm chart, the Prometheus rules and the dashboard."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import urllib.parse

import pytest
import yaml

from harness.agent import Agent
from harness.metrics import fetch
from harness.paths import ROOT, SPILLWAY
from harness.process import Process, wait_until
from harness.workload import Workload

CHART = ROOT / "deploy/helm/spillway"
PROMETHEUS = ROOT / "deploy/prometheus"
RULES = sorted((PROMETHEUS / "rules").glob("*.yaml"))
RULE_TESTS = sorted((PROMETHEUS / "tests").glob("*.yaml"))
DASHBOARD = json.loads((ROOT / "deploy/grafana/spillway.json").read_text())
QUERIES = {p["title"]: t["expr"] for p in DASHBOARD["panels"] for t in p.get("targets", [])}

DRAGENT = {
    "customerid": "the-access-key",
    "k8s_cluster_name": "prod",
    "tags": "team:web, dc.zone:eu:1,team:ops",
}
NODES = ("node1", "node2", "node3")
# One evaluation of the rules, at 10 s, must see each series at 0. The rest is for a slow machine.
WARMUP = "16s"


def run(*command, stdin=None):
    result = subprocess.run(command, input=stdin, text=True, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_rules_are_valid_and_up_to_date():
    run("promtool", "check", "rules", "--lint-fatal", *RULES)
    generated = run(sys.executable, PROMETHEUS / "sysdig_rules.py")
    assert generated == (PROMETHEUS / "rules/sysdig.yaml").read_text()


@pytest.mark.parametrize("cases", RULE_TESTS, ids=lambda path: path.stem)
def test_the_rules_pass_their_cases(cases):
    run("promtool", "test", "rules", cases)


@pytest.fixture(scope="module")
def helm():
    script = ROOT / "scripts/fetch-helm.sh"
    result = subprocess.run([script], text=True, capture_output=True, check=False)
    if result.returncode == 3 and os.environ.get("CI") != "true":
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def render(helm, **values):
    """The chart's objects, by kind."""
    text = run(helm, "template", "spillway", CHART, "--values=-", stdin=json.dumps(values))
    return {document["kind"]: document for document in yaml.safe_load_all(text)}


def test_helm_lint_is_content(helm):
    run(helm, "lint", CHART, "--set=prometheusRule.enabled=true")


@pytest.mark.parametrize("dragent", [{}, DRAGENT], ids=["spillway.yaml", "dragent.yaml"])
def test_the_agent_accepts_the_settings_that_the_chart_mounts(helm, tmp_path, dragent):
    objects = render(helm, dragent=dragent, config={"set_point": "35m"})
    ((name, text),) = objects["ConfigMap"]["data"].items()
    (container,) = objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    (mount,) = (m for m in container["volumeMounts"] if m["name"] == "config")
    assert f"--config={mount['mountPath']}/{name}" in container["args"]
    assert "subPath" not in mount
    assert DRAGENT["customerid"] not in json.dumps(objects)

    (tmp_path / name).write_text(text)
    settings = run(SPILLWAY, "check-config", tmp_path / name)
    assert "35m" in settings
    assert re.search(r"warmup: (1m|60s)", settings)
    assert ("prod" in settings) == bool(dragent)


def test_only_settings_that_need_a_restart_replace_the_pods(helm):
    def pod(**config):
        return render(helm, config=config)["DaemonSet"]["spec"]["template"]

    default = pod()
    assert pod(set_point="80m", policy="container", log={"level": "debug"}) == default
    assert pod(metrics={"max_series": 500}) != default


def test_the_pod_monitor_drops_the_agents_own_pod_and_adds_its_tags(helm):
    (endpoint,) = render(helm, dragent=DRAGENT)["PodMonitor"]["spec"]["podMetricsEndpoints"]
    steps = endpoint["relabelings"]
    (dropped,) = (step["regex"] for step in steps if step.get("action") == "labeldrop")
    assert all(re.fullmatch(dropped, label) for label in ("namespace", "pod", "container"))
    assert {
        step["targetLabel"]: step["replacement"] for step in steps if "replacement" in step
    } == {
        "job": "spillway",
        "agent_tag_team": "web,ops",
        "agent_tag_dc_zone": "eu:1",
    }


def test_the_chart_carries_the_same_rules(helm):
    groups = [group for path in RULES for group in yaml.safe_load(path.read_text())["groups"]]
    objects = render(helm, prometheusRule={"enabled": True})
    assert objects["PrometheusRule"]["spec"]["groups"] == groups


@pytest.mark.live
def test_a_config_map_update_reloads(tmp_path):
    def publish(version, text):
        """As the kubelet does: a new directory, a link swapped in, and the old directory gone."""
        link, draft = tmp_path / "..data", tmp_path / "..data_tmp"
        old = link.resolve() if link.exists() else None
        (tmp_path / version).mkdir()
        (tmp_path / version / "spillway.yaml").write_text(text)
        draft.symlink_to(version)
        draft.replace(link)
        if old:
            shutil.rmtree(old)

    def shows(cores):
        return lambda metrics: metrics.total("spillway_set_point_cores") == pytest.approx(cores)

    publish("..30", "set_point: 30m\n")
    (tmp_path / "spillway.yaml").symlink_to("..data/spillway.yaml")
    with Agent(["cat"], "--config", tmp_path / "spillway.yaml") as agent:
        agent.scrape_when(shows(0.03), "the first set-point")
        for millicores in (70, 45):
            publish(f"..{millicores}", f"set_point: {millicores}m\n")
            agent.scrape_when(shows(millicores / 1000), f"a set-point of {millicores}m")
        agent.finish()


class Prometheus(Process):
    def __init__(self, directory, targets):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        settings = {
            "global": {"scrape_interval": "1s"},
            "rule_files": [str(path) for path in RULES],
            "scrape_configs": [{"job_name": "spillway", "static_configs": [{"targets": targets}]}],
        }
        config = directory / "prometheus.yaml"
        config.write_text(json.dumps(settings))
        flags = [f"--config.file={config}", f"--web.listen-address={self.address}"]
        super().__init__(["prometheus", *flags, f"--storage.tsdb.path={directory / 'tsdb'}"])

    def query(self, expression):
        parameters = urllib.parse.urlencode({"query": expression})
        reply = json.loads(fetch(f"http://{self.address}/api/v1/query?{parameters}"))
        return reply["data"]["result"]

    def by_node(self, expression):
        rows = self.query(f"sum by (host_hostname) ({expression})")
        return {row["metric"]["host_hostname"]: float(row["value"][1]) for row in rows}

    def expect(self, expression, values):
        """Waits for the deltas to add up, and shows the difference if they never do."""
        expected = pytest.approx(values, abs=0.01)
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: self.by_node(expression) == expected, expression)
        assert self.by_node(expression) == expected


def wait_for_program(agents, name):
    for agent in agents.values():
        agent.scrape_when(lambda m: m.select("spillway_calls_total", program=name), name)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A Prometheus that has watched three agents each run a two-second job, and the truths."""
    with contextlib.ExitStack() as stack:
        agents, jobs = {}, {}
        for index, node in enumerate(NODES, 1):
            directory = tmp_path_factory.mktemp(node)
            # What an agent counted before its first scrape must be in no delta.
            past = Workload(directory, "family", "past", count=3)
            job = Workload(directory, "family", "job", count=10 * index, rate=5 * index)
            steps = [shlex.join(past.command), "cat", shlex.join(job.command), "exec sleep 600"]
            env = {"SPILLWAY_HOSTNAME": node, "SPILLWAY_METRICS_WARMUP": WARMUP}
            agents[node] = stack.enter_context(Agent(["sh", "-c", " && ".join(steps)], env=env))
            jobs[node] = job
        wait_for_program(agents, "cat")

        targets = [agent.address for agent in agents.values()]
        server = stack.enter_context(Prometheus(tmp_path_factory.mktemp("prometheus"), targets))
        wait_until(lambda: "ready to receive" in server.stderr, "Prometheus to start")
        baselines = 'spillway:host_io_bytes:ramp{kind="net",direction="write"}'
        wait_until(lambda: len(server.query(baselines)) == len(NODES), "the rules' baselines")

        for agent in agents.values():
            agent.release()
        wait_for_program(agents, "sleep")
        yield server, agents, {node: job.truth() for node, job in jobs.items()}


@pytest.mark.live
@pytest.mark.parametrize("kind", ["file", "net"])
def test_sum_over_time_on_sysdigs_names_gives_the_known_bytes(fleet, kind):
    server, _, truths = fleet
    for way, directions in {"in": ["read"], "out": ["write"], "total": ["read", "write"]}.items():
        known = {n: sum(t.io[kind, d].bytes for d in directions) for n, t in truths.items()}
        assert all(known.values())
        series = f'sysdig_program_{kind}_{way}_bytes{{program_name="job"}}'
        server.expect(f"sum_over_time({series}[10m])", known)


@pytest.mark.live
def test_the_hosts_deltas_add_up_too(fleet):
    """Only the jobs use the network while Prometheus watches, so the hosts' bytes are known."""
    server, _, truths = fleet
    known = {node: truth.io["net", "write"].bytes for node, truth in truths.items()}
    server.expect("sum_over_time(sysdig_host_net_out_bytes[10m])", known)


@pytest.mark.live
def test_increase_sees_all_of_a_short_job(fleet):
    server, agents, truths = fleet
    for node, agent in agents.items():
        labels = f'instance="{agent.address}",program="job",kind="net",direction="write"'
        query = f"sum(increase(spillway_io_bytes_total{{{labels}}}[10m])) > 0"
        (row,) = wait_until(lambda query=query: server.query(query), "the warm-up to end")
        # increase() extrapolates by about a scrape interval, here one in sixteen or less.
        known = truths[node].io["net", "write"].bytes
        assert known <= float(row["value"][1]) <= known * 1.25


@pytest.mark.live
def test_every_dashboard_query_returns_data(fleet):
    server, _, _ = fleet
    variables = {f"${v['name']}": v.get("allValue") for v in DASHBOARD["templating"]["list"]}
    variables["$__rate_interval"] = "1m"
    assert QUERIES
    for title, template in QUERIES.items():
        query = re.sub(r"\$\w+", lambda match: variables[match[0]], template)
        wait_until(lambda query=query: server.query(query), f"data for the panel {title!r}")


@pytest.mark.live
def test_the_rules_record_every_host_and_program_series(fleet):
    server, _, _ = fleet
    names = re.findall(r"record: (sysdig_(?:host|program)_\w+)", RULES[-1].read_text())
    assert len(names) == 26
    for name in names:
        wait_until(lambda name=name: set(server.by_node(name)) == set(NODES), name)
