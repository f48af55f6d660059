"""The OTLP push, as a receiver made of OpenTelemetry's own Python classes sees it."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE

from harness.agent import Agent
from harness.process import wait_until
from harness.workload import then_linger

pytestmark = pytest.mark.live

REQUESTS = "spillway_otlp_requests_total"
TOKEN = "s3cret-t0ken"


class Receiver(metrics_service_pb2_grpc.MetricsServiceServicer):
    """Records every request, and answers the first ones with `replies`."""

    def __init__(self, *replies, port=0, credentials=None):
        self.requests, self.arrivals, self.headers = [], [], []
        self._replies = list(replies)
        self._server = grpc.server(ThreadPoolExecutor(2))
        metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(self, self._server)
        if credentials:
            self.port = self._server.add_secure_port(f"127.0.0.1:{port}", credentials)
        else:
            self.port = self._server.add_insecure_port(f"127.0.0.1:{port}")

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()

    def Export(self, request, context):  # noqa: N802
        self.arrivals.append(time.monotonic())
        self.headers.append(dict(context.invocation_metadata()))
        self.requests.append(request)
        response = self._replies.pop(0)(context) if self._replies else None
        return response or metrics_service_pb2.ExportMetricsServiceResponse()

    def wait_for(self, count):
        wait_until(lambda: len(self.requests) >= count, f"{count} requests")


def error(code, message="no", retry_milliseconds=None):
    def reply(context):
        if retry_milliseconds is not None:
            info = error_details_pb2.RetryInfo()
            info.retry_delay.FromMilliseconds(retry_milliseconds)
            status = status_pb2.Status(code=code.value[0], message=message)
            status.details.add().Pack(info)
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(code, message)

    return reply


def partial_success(_):
    partial = {"rejected_data_points": 3, "error_message": "too old"}
    return metrics_service_pb2.ExportMetricsServiceResponse(partial_success=partial)


def attributes(message):
    return {entry.key: entry.value.string_value for entry in message.attributes}


def metrics_of(request):
    return {metric.name: metric for metric in request.resource_metrics[0].scope_metrics[0].metrics}


def point_of(data, **labels):
    (point,) = (p for p in data.data_points if attributes(p).items() >= labels.items())
    return point


def assert_totals(request, truth):
    metrics = metrics_of(request)
    assert truth.io
    for (kind, direction), io in truth.io.items():
        if not io.operations:
            continue
        labels = {"program": "subject", "kind": kind, "direction": direction}
        assert point_of(metrics["spillway_io_bytes_total"].sum, **labels).as_double == io.bytes
        durations = point_of(metrics["spillway_io_duration_seconds"].histogram, **labels)
        assert durations.count == sum(durations.bucket_counts) == io.operations
        assert len(durations.bucket_counts) == len(durations.explicit_bounds) + 1


@pytest.fixture
def pushing(tmp_path):
    """Makes an agent that pushes to a port on loopback. Keywords are its otlp settings."""

    def start(port, command=("cat",), **settings):
        otlp = {"endpoint": f"127.0.0.1:{port}", "interval": "300ms"}
        otlp |= {"insecure": "tls" not in settings} | settings
        config = tmp_path / "spillway.yaml"
        config.write_text(json.dumps({"otlp": otlp}))
        return Agent(command, "--config", config, env={"no_grpc_proxy": "127.0.0.1"})

    return start


@pytest.fixture
def identity(tmp_path):
    """Makes a self-signed certificate for loopback, and returns its path and its key's."""

    def make(name):
        certificate, key = tmp_path / f"{name}.crt", tmp_path / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-out", certificate, "-keyout", key]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key

    return make


def test_the_last_push_has_exact_totals_over_mutual_tls(pushing, workload, identity):
    (server, server_key), (client, client_key) = identity("server"), identity("client")
    credentials = grpc.ssl_server_credentials(
        [(server_key.read_bytes(), server.read_bytes())], client.read_bytes(), True
    )
    tls = {"ca": str(server), "certificate": str(client), "key": str(client_key)}
    headers = {"authorization": f"Bearer {TOKEN}"}
    load = workload("family", "subject", count=20)
    with (
        Receiver(credentials=credentials) as receiver,
        pushing(receiver.port, load.command, interval="60s", tls=tls, headers=headers) as agent,
    ):
        agent.finish()

    (request,) = receiver.requests
    assert_totals(request, load.truth())
    assert receiver.headers[0]["authorization"] == headers["authorization"]
    metrics = metrics_of(request)
    assert attributes(request.resource_metrics[0].resource) == {
        "service.name": "spillway",
        "service.version": attributes(point_of(metrics["spillway_build_info"].gauge))["version"],
        "host.name": socket.gethostname(),
    }
    cpu = metrics["process_cpu_seconds_total"]
    assert (cpu.unit, metrics["spillway_io_bytes_total"].unit) == ("s", "By")
    assert cpu.sum.is_monotonic
    assert cpu.sum.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
    assert 0 < point_of(cpu.sum).start_time_unix_nano < point_of(cpu.sum).time_unix_nano


def test_a_receiver_that_was_down_gets_the_backlog_in_order(pushing, workload):
    load = workload("family", "subject", count=20)
    with contextlib.ExitStack() as stack:
        # Bound but not listening: it refuses connections, and keeps the port ours.
        holder = stack.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        agent = stack.enter_context(pushing(port, then_linger(load.command)))
        agent.scrape_when(lambda m: m.total(REQUESTS, outcome="failed") >= 3, "three failures")
        holder.close()
        back_at = time.time_ns()
        receiver = stack.enter_context(Receiver(port=port))
        agent.wait_for_log("accepts the metrics")
        agent.finish()
        assert agent.stderr.count("cannot push") == agent.stderr.count("accepts the metrics") == 1

    assert_totals(receiver.requests[-1], load.truth())
    cpu = [point_of(metrics_of(r)["process_cpu_seconds_total"].sum) for r in receiver.requests]
    times = [point.time_unix_nano for point in cpu]
    assert times == sorted(set(times))
    assert times[0] < back_at
    assert len({point.start_time_unix_nano for point in cpu}) == 1


def test_refusals_are_not_retried_and_do_not_leak_headers(pushing):
    replies = [
        error(grpc.StatusCode.UNAUTHENTICATED, f"unknown token {TOKEN}"),
        error(grpc.StatusCode.RESOURCE_EXHAUSTED),
        partial_success,
    ]
    with (
        Receiver(*replies) as receiver,
        pushing(receiver.port, headers={"authorization": f"Bearer {TOKEN}"}) as agent,
    ):
        agent.wait_for_log("3 points rejected: too old")
        agent.finish()
        assert "unknown token ***" in agent.stderr
        assert TOKEN not in agent.stderr

    sent = [request.SerializeToString() for request in receiver.requests]
    assert len(set(sent)) == len(sent) > len(replies)
    outcomes = metrics_of(receiver.requests[-1])[REQUESTS].sum
    assert point_of(outcomes, outcome="dropped").as_double == 2


def test_throttling_is_retried_no_sooner_than_asked(pushing):
    throttle = error(grpc.StatusCode.RESOURCE_EXHAUSTED, retry_milliseconds=700)
    with Receiver(throttle) as receiver, pushing(receiver.port):
        receiver.wait_for(2)
    assert receiver.requests[0] == receiver.requests[1]
    # A lower bound, which a slow machine cannot break.
    assert receiver.arrivals[1] - receiver.arrivals[0] >= 0.7


def test_a_receiver_that_never_answers_does_not_hold_up_the_exit(pushing):
    over = threading.Event()

    def hang(_):
        over.wait()

    with Receiver(hang, hang) as receiver, pushing(receiver.port, timeout="5m") as agent:
        try:
            receiver.wait_for(1)
            agent.finish()
        finally:
            over.set()
        assert "the final totals did not reach" in agent.stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"ca": "absent"}, "No such file"),
        ({"ca": "one.key"}, "holds no certificate"),
        ({"certificate": "one.crt", "key": "other.key"}, "does not match"),
    ],
)
def test_bad_tls_files_stop_the_start(pushing, identity, tmp_path, files, cause):
    identity("one")
    identity("other")
    tls = {key: str(tmp_path / name) for key, name in files.items()}
    with Receiver() as receiver, pushing(receiver.port, tls=tls) as agent:
        assert agent.wait() == 2
        assert cause in agent.stderr
