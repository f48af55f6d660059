"""What happens past the limits of docs/limits.md."""

import contextlib
import resource
import socket
import time

import grpc
import pytest

from harness.agent import Agent, replay, trace
from harness.capture import Capture
from harness.memory import resident_bytes_without_rings
from harness.metrics import fetch
from harness.process import wait_until
from test_grpc import Reflected, address_of
from test_known_inputs import python, written

OVERFLOWS = "spillway_overflows_total"
HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


def test_threads_past_a_full_table_are_unknown_and_counted(tmp_path):
    most, more = 131_072, 100
    capture = Capture()
    for _ in range(most + more):
        process = capture.process("crowd")
        process.write(process.open("/a"), 1)
    summary = replay(capture.write(tmp_path / "crowd.scap"))
    assert summary.program("crowd").calls.offered == 2 * most
    assert summary.program("(unknown)").calls.offered == 2 * more
    assert summary.raw["overflows"]["threads"] >= more


@pytest.mark.live
def test_a_full_ledger_is_counted_and_gives_a_slot_again_once_it_has_room():
    script = """
import select
sink = os.eventfd(0)
for i in range(20_000):
    become(b"n%d" % i)
    os.eventfd_write(sink, 1)
become(b"latecomer")
writes = 20_000
while not select.select([0], [], [], 0.01)[0]:
    os.eventfd_write(sink, 1)
    writes += 1
print(writes)
"""
    # With room for every name, only the ledger can keep the latecomer from having a series.
    env = {"SPILLWAY_METRICS_MAX_SERIES": "400000"}
    with Agent(python(script), "--set-point", "500m", env=env) as agent:
        metrics = agent.scrape_when(
            lambda m: m.select("spillway_calls_total", program="latecomer"), "a free slot"
        )
        summary = agent.finish()
        writes = int(agent.stdout)
    overflowed = metrics.total(OVERFLOWS, table="ledger")
    assert overflowed == metrics.total("spillway_calls_total", program="(other)") > 0
    assert summary.raw["overflows"]["ledger"] == summary.program("(other)").calls.offered
    assert written(summary, "latecomer", "other")[1] < writes - 20_000
    assert summary.total("other", "write").operations == writes


MANY_DESCRIPTORS = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (6000, 6000))
become(b"hoarder")
for i in range(5000):
    os.write(os.open("/dev/null", os.O_WRONLY), b"x")
    if i % 50 == 0: time.sleep(0.01)
"""
needs_descriptors = pytest.mark.skipif(
    resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 6000, reason="too few open files are allowed"
)


@pytest.mark.live
@needs_descriptors
@pytest.mark.parametrize("mode", ["kernel", "off"])
def test_a_process_with_thousands_of_descriptors_has_them_all_named(tmp_path, mode):
    config = tmp_path / "spillway.yaml"
    when = "evt.type = write and fd.name = /dev/null"
    config.write_text(f"custom_metrics: [{{name: named, when: {when}}}]")
    options = ["--config", config, "--shedding", mode, "--set-point", "900m"]
    summary = trace(python(MANY_DESCRIPTORS), *options)
    assert written(summary, "hoarder") == (5000, 5000, 0)
    (named,) = summary.raw["custom_metrics"]["named"]
    assert named["value"] == pytest.approx(5000, abs=5 * named["standard_error"])


@pytest.mark.live
@needs_descriptors
def test_forks_cannot_multiply_descriptors_without_bound():
    """Two million in all. The last children's are unknown, so their bytes are of kind `other`."""
    script = """
held, release = os.pipe()
for _ in range(400):
    if os.fork() == 0:
        os.close(release)
        become(b"child")
        os.write(null, b"x")
        os.read(held, 1)
        os._exit(0)
os.close(release)
for _ in range(400): os.wait()
"""
    summary = trace(python(MANY_DESCRIPTORS + script), "--shedding", "off")
    io = summary.program("child").io
    assert io["file", "write"].bytes + io["other", "write"].bytes == 400
    assert 90 < io["file", "write"].bytes < 200
    assert summary.raw["overflows"]["descriptors"] >= io["other", "write"].bytes


@pytest.mark.live
def test_stuck_scrapers_stop_neither_capture_nor_scrapes_and_hold_bounded_memory(workload):
    crowd = "for i in range(250): become(b'n%d' % i); os.write(null, b'x')\n"
    load = workload("steady", "subject", seconds=120)
    command = python(f"{crowd}os.execv({load.command[0]!r}, {load.command})")
    with Agent(command, "--set-point", "200m") as agent, contextlib.ExitStack() as scrapers:
        host, port = agent.address.split(":")
        calls, memory = 0, []
        for _ in range(6):
            metrics = agent.scrape_when(
                lambda m, calls=calls: m.total("spillway_calls_total", program="subject") > calls,
                "more calls",
            )
            calls = metrics.total("spillway_calls_total", program="subject")
            memory.append(resident_bytes_without_rings(agent.pid))
            for i in range(100):
                stuck = scrapers.enter_context(socket.socket())
                stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
                stuck.connect((host, int(port)))
                with contextlib.suppress(ConnectionError):
                    stuck.send(b"GET /metrics HTTP/1.0\r\n" + b"\r\n" * (i % 2))
        assert len(metrics.text) > 500_000  # a copy for each would be over 100 MB
        assert metrics.total("spillway_host_calls_total", outcome="lost") == 0
        agent.scrape_when(lambda m: m.total(OVERFLOWS, table="http_clients") > 0, "a dropped one")
    assert memory[-1] - memory[0] < 32 << 20, memory


@pytest.mark.live
def test_a_scraper_that_never_pauses_is_served_but_paced():
    with Agent(["cat"]) as agent:
        agent.wait_until_tracing()
        url, start = f"http://{agent.address}/metrics", time.monotonic()
        assert all("spillway_build_info" in fetch(url) for _ in range(456))
        assert 256 + 50 * (time.monotonic() - start) >= 455


@pytest.mark.live
def test_api_connections_past_the_limit_are_closed_and_counted(tmp_path):
    path = tmp_path / "api.sock"
    with Agent(["cat"], "--grpc", f"unix:{path}") as agent, contextlib.ExitStack() as clients:
        address_of(agent)
        closed = 0
        for _ in range(32 + 3):
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(str(path))
            closed += client.recv(1) == b""  # an admitted one is greeted with HTTP/2's settings
            with contextlib.suppress(ConnectionError):
                client.send(HTTP2_GREETING)
        assert closed == 3
        agent.scrape_when(lambda m: m.total(OVERFLOWS, table="grpc_clients") == 3, "the count")


@pytest.mark.live
def test_the_api_refuses_a_large_request_and_a_stream_too_many(tmp_path):
    with Agent(["cat"], "--grpc", f"unix:{tmp_path}/api.sock") as agent:
        address_of(agent)
        api = Reflected(agent)
        with api.channel:
            streams = [api("WatchSamples") for _ in range(16)]
            for stream in streams:
                next(stream)
            for too_much in (
                lambda: next(api("WatchSamples")),
                lambda: api("UpdateSettings", values={"policy": "x" * 70_000}),
            ):
                with pytest.raises(grpc.RpcError) as refused:
                    too_much()
                assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert api("GetStatus").shedding == "kernel"

            def is_admitted():
                with contextlib.suppress(grpc.RpcError):
                    return next(api("WatchSamples"))

            streams[0].cancel()
            wait_until(is_admitted, "a free stream")
