"""The agent on a dragent.yaml."""

import base64
import http.client
import ssl
import subprocess

import pytest

from harness.agent import Agent
from harness.metrics import Metrics, fetch
from harness.paths import SPILLWAY
from harness.process import Process

ACCESS_KEY = "1f0c5a7e-not-a-real-key"
PASSWORD = "open sesame"
PASSWORD_HASH = "$2b$04$Pz8SoCUV9Tm5NgeTEbk7.u4ODQL4x3dQ5QSXrrnj5HD.OgujesOfS"

TYPICAL = f"""
customerid: {ACCESS_KEY}
tags: role:web,role:db
k8s_cluster_name: shop
status_port: 0
security:
  enabled: true
prometheus_exporter:
  enabled: true
  export_health_metrics: true
process:
  flush_filter_enabled: true
  flush_filter:
    - include:
        process.name: ca*
    - include:
        container.name: web
    - exclude:
        all
"""

SERVED = {
    "sysdig_up",
    "sysdig_sampling_ratio",
    *(f"sysdig_agent_{x}" for x in ("healthy", "analyzer_num_evts", "analyzer_dropped_evts")),
    *(f"host_cpu_{x}_percent" for x in ("used", "user", "system", "idle", "iowait", "nice")),
    "host_cpu_stolen_percent",
    *(f"host_memory_bytes_{x}" for x in ("used", "available", "total")),
    *(f"host_file_time_{x}" for x in ("in", "out", "other")),
}


@pytest.fixture
def dragent(tmp_path):
    def write(text):
        path = tmp_path / "dragent.yaml"
        path.write_text(text)
        return path

    return write


def check_config(path):
    with Process([SPILLWAY, "check-config", path]) as process:
        return process.wait(), process.stdout, process.stderr


def test_check_config_prints_a_file_that_loads(dragent):
    status, printed, warnings = check_config(dragent(TYPICAL))
    assert status == 0, warnings
    assert "SECURITY IS NOT SUPPORTED" in warnings
    assert ACCESS_KEY not in printed + warnings
    assert check_config(dragent(printed)) == (0, printed, "")


def test_a_missing_certificate_is_refused(dragent):
    text = "prometheus_exporter: {tls_server_config: {cert_file: a.pem, key_file: b.pem}}"
    with Agent(["true"], "--config", dragent(text)) as agent:
        assert agent.wait() == 2
        assert "a.pem cannot be read" in agent.stderr


@pytest.mark.live
def test_serves_readiness_and_sysdigs_metrics(dragent):
    with Agent(["cat"], "--config", dragent(TYPICAL)) as agent:
        scrape = agent.scrape_when(lambda m: m.select("host_cpu_used_percent"), "a sample")
        assert fetch(agent.wait_for_log(r"serving readiness on (\S+)")[1]) == "ok\n"
        assert agent.finish()
        assert ACCESS_KEY not in scrape.text + agent.stderr
    assert {sample.name for sample in scrape.samples} >= SERVED
    assert scrape.select("spillway_host_info", cluster="shop", tag_role="web,db")
    shares = (scrape.total(f"host_cpu_{state}_percent") for state in ("used", "idle", "iowait"))
    assert sum(shares) == pytest.approx(100, abs=5)


@pytest.mark.live
def test_serves_only_with_tls_and_the_password(dragent, tmp_path):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=agent"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{request} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    config = dragent(f"""
status_port: 0
prometheus_exporter:
  tls_server_config: {{cert_file: cert.pem, key_file: key.pem}}
  basic_auth_users:
    prometheus: {PASSWORD_HASH}
""")
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")

    with Agent(["cat"], "--config", config) as agent:
        address = agent.wait_for_log(r"serving metrics on https://(\S+)/metrics")[1]

        def get(credentials):
            token = base64.b64encode(credentials.encode()).decode()
            headers = {"Authorization": f"Basic {token}"} if credentials else {}
            connection = http.client.HTTPSConnection(address, context=trust, timeout=30)
            connection.request("GET", "/metrics", headers=headers)
            with connection.getresponse() as response:
                return response.status, response.read().decode()

        for _ in ("before the password is remembered", "and after"):
            for wrong in ("", "prometheus:wrong", f"nobody:{PASSWORD}"):
                assert get(wrong)[0] == 401
            status, text = get(f"prometheus:{PASSWORD}")
            assert (status, Metrics(text).total("sysdig_up")) == (200, 1)
        with pytest.raises((OSError, http.client.HTTPException)):
            fetch(f"http://{address}/metrics")
        agent.finish()


@pytest.mark.live
def test_stops_above_the_memory_cap(dragent):
    config = dragent("status_port: 0\nwatchdog: {max_memory_usage_mb: 1}")
    with Agent(["cat"], "--config", config) as agent:
        agent.wait_for_log("more than watchdog.max_memory_usage_mb")
        assert agent.wait() == 1
