"""The gRPC API, through Python's grpcio and reflection alone, and through our own clients."""

import json
import signal
import socket
import stat
import subprocess
import sys

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from harness.agent import Agent
from harness.paths import SPILLWAY
from harness.process import PATIENCE_SECONDS, Process, wait_until

pytestmark = pytest.mark.live

SERVICE = "spillway.v1.Agent"
IDLE = ["cat"]
WRITES = "evt.type = write and fd.name = /dev/null"


def writer(pause):
    """Writes 7 bytes to /dev/null, 20 times between pauses, until its input closes."""
    script = (
        "import os, select\n"
        "null = os.open('/dev/null', os.O_WRONLY)\n"
        f"while not select.select([0], [], [], {pause})[0]:\n"
        "    for _ in range(20): os.write(null, b'1234567')\n"
    )
    return [sys.executable, "-c", script]


class Reflected:
    """A client that knows only what the agent's reflection service tells it."""

    def __init__(self, agent):
        options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
        self.channel = grpc.insecure_channel(address_of(agent), options)
        self.database = ProtoReflectionDescriptorDatabase(self.channel)
        self.service = DescriptorPool(self.database).FindServiceByName(SERVICE)

    def __call__(self, name, **fields):
        method = self.service.methods_by_name[name]
        request, reply = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        kind = self.channel.unary_stream if method.server_streaming else self.channel.unary_unary
        call = kind(f"/{SERVICE}/{name}", request.SerializeToString, reply.FromString)
        return call(request(**fields), timeout=PATIENCE_SECONDS)


def address_of(agent):
    agent.wait_until_tracing()
    return agent.wait_for_log(r"serving gRPC on (\S+)")[1]


def spillway(*arguments):
    with Process([SPILLWAY, *arguments]) as client:
        return client.wait(), client.stdout, client.stderr


def refusal(address):
    with Agent(["true"], "--grpc", address) as agent:
        return agent.wait(), agent.stderr


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("grpc") / "spillway.yaml"
    path.write_text("set_point: 300m\n")
    return path


@pytest.fixture(scope="module")
def path(config):
    return config.parent / "run" / "api.sock"


@pytest.fixture(scope="module")
def agent(config, path):
    with Agent(writer(0.02), "--config", config, "--grpc", f"unix:{path}") as running:
        address_of(running)
        yield running
        running.finish()
    assert not path.exists()


@pytest.fixture
def api(agent):
    client = Reflected(agent)
    with client.channel:
        yield client


def test_a_foreign_client_reads_everything_by_reflection(api):
    assert {SERVICE, "grpc.health.v1.Health"} <= set(api.database.get_services())
    health = health_pb2_grpc.HealthStub(api.channel)
    serving = health_pb2.HealthCheckResponse.SERVING
    assert health.Check(health_pb2.HealthCheckRequest()).status == serving
    assert next(health.Watch(health_pb2.HealthCheckRequest(service=SERVICE))).status == serving
    assert api("GetStatus").shedding == "kernel"

    event = next(batch for batch in api("WatchEvents", filter=WRITES) if batch.events).events[0]
    assert (event.syscall, event.target, event.result) == ("write", "/dev/null", 7)
    assert event.weight >= 1
    wait_until(lambda: event.pid in [p.pid for p in api("GetPlan").processes], "a plan")

    written = next(
        io
        for sample in api("WatchSamples")
        for program in sample.programs
        for io in program.io
        if (io.kind, io.direction) == ("file", "write") and io.operations >= 100
    )
    assert written.bytes == pytest.approx(7 * written.operations, abs=7)


def test_set_lasts_until_a_reload(agent, api):
    assert spillway("set", "--connect", address_of(agent), "set_point", "400m")[0] == 0
    assert api("GetSettings").set_point_cores == pytest.approx(0.4)
    wait_until(lambda: api("GetStatus").set_point_cores == pytest.approx(0.4), "the new status")
    agent.send_signal(signal.SIGHUP)
    wait_until(lambda: api("GetSettings").set_point_cores == pytest.approx(0.3), "the reload")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("set_point", "50", "50m"),
        ("shedding", "off", "restart"),
        ("set_piont", "50m", "set_piont"),
        ("priorities", "[{when: proc.nmae = x, priority: 2}]", "proc.nmae"),
    ],
)
def test_a_bad_change_is_refused_whole(agent, api, key, value, cause):
    before = api("GetSettings").yaml
    with pytest.raises(grpc.RpcError) as refused:
        api("UpdateSettings", values={"policy": "priority", key: value})
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    status, _, error = spillway("set", "--connect", address_of(agent), key, value)
    assert status == 2
    assert cause in error
    assert api("GetSettings").yaml == before


def test_events_refuses_a_bad_filter_and_ends_with_its_reader(agent):
    events = ["events", "--connect", address_of(agent), "--json"]
    status, _, error = spillway(*events, "proc.nmae = x")
    assert status == 2
    assert "proc.nmae" in error
    with subprocess.Popen([SPILLWAY, *events, WRITES], stdout=subprocess.PIPE) as client:
        assert json.loads(client.stdout.readline())["result"] == 7
        client.stdout.close()
        assert client.wait(PATIENCE_SECONDS) == 0


def test_the_socket_is_private_and_never_taken_over(agent, path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    status, error = refusal(f"unix:{path}")
    assert status == 1
    assert "another process is listening" in error
    report = json.loads(spillway("status", "--connect", address_of(agent), "--json")[1])
    assert report["shedding"] == "kernel"


def test_other_obstacles_to_listening_are_left_alone(config):
    status, error = refusal(f"unix:{config}")
    assert (status, config.is_file()) == (1, True)
    assert "not a socket" in error
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        status, error = refusal(f"127.0.0.1:{taken.getsockname()[1]}")
    assert status == 1
    assert "in use" in error


def test_beyond_loopback_needs_tls_before_anything_binds():
    status, error = refusal("0.0.0.0:0")
    assert status == 2
    assert "mutual TLS" in error
    assert "serving" not in error


def certify(folder, name, ca=None):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-noenc", "-days", "1", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    if ca:
        command += ["-CA", ca[0], "-CAkey", ca[1]]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def test_mutual_tls_admits_only_signed_clients(tmp_path):
    ca = certify(tmp_path, "ca")
    certificate, key = certify(tmp_path, "server", ca)
    settings = tmp_path / "tls.yaml"
    settings.write_text(f"grpc: {{tls: {{certificate: {certificate}, key: {key}, ca: {ca[0]}}}}}\n")

    def holding(pair):
        return ["--tls-ca", ca[0], "--tls-certificate", pair[0], "--tls-key", pair[1]]

    with Agent(IDLE, "--config", settings, "--grpc", "127.0.0.1:0") as agent:
        status = ["status", "--connect", address_of(agent)]
        for flags in ([], ["--tls-ca", ca[0]], holding(certify(tmp_path, "stranger"))):
            assert spillway(*status, *flags)[:2] == (1, "")
        assert "set-point" in spillway(*status, *holding(certify(tmp_path, "client", ca)))[1]
        assert spillway(*status, *holding((certificate, ca[1])))[0] == 2
        agent.finish()


def test_stalled_readers_lose_only_their_own_events(tmp_path):
    path = tmp_path / "stale.sock"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    with Agent(writer(0.002), "--set-point", "500m", "--grpc", f"unix:{path}") as agent:
        events = [SPILLWAY, "events", "--connect", address_of(agent), WRITES]
        api = Reflected(agent)
        with api.channel, Process(events) as frozen, Process(events) as reader:
            stalled = api("WatchEvents", filter=WRITES)
            stalled.initial_metadata()
            wait_until(lambda: frozen.stdout, "the first events")
            frozen.send_signal(signal.SIGSTOP)
            # Far more than the queue and the flow-control window hold together.
            enough = reader.stdout.count("\n") + 12_000
            wait_until(lambda: reader.stdout.count("\n") > enough, "the other reader to go on")
            assert next(batch.missed for batch in stalled if batch.missed) > 1000
            stalled.cancel()
            agent.finish()
            assert reader.wait() == 0
