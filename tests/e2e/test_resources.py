"""CPU, memory, opens and connections, against what the workload knows of itself."""

import sys

import pytest

from harness.agent import Agent

pytestmark = pytest.mark.live

BALLAST_BYTES = 64 << 20
CPU_SECONDS = 0.5

WORKLOAD = f"""
import ctypes, os, socket, sys, threading, time
ctypes.CDLL(None).prctl(15, b"measured")
ballast = b"x" * {BALLAST_BYTES}
for _ in range(3):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
while time.process_time() < {CPU_SECONDS}:
    pass
for i in range(10):
    try:
        os.close(os.open("/dev/null" if i < 7 else "/no/such/file", os.O_RDONLY))
    except FileNotFoundError:
        pass
with socket.socket() as listener:
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    for _ in range(4):
        with socket.socket() as client:
            client.connect(listener.getsockname())
            listener.accept()[0].close()
sys.stdin.read()
"""


@pytest.mark.parametrize("mode", ["kernel", "userspace"])
def test_a_program_is_counted_as_it_knows_itself(mode):
    def of(scrape, name, **labels):
        return scrape.total(f"spillway_program_{name}", program="measured", **labels)

    with Agent([sys.executable, "-c", WORKLOAD], "--shedding", mode) as agent:
        scrape = agent.scrape_when(
            lambda s: (
                of(s, "connections_total", role="server") == 4
                and of(s, "cpu_seconds_total") > 0.5 * CPU_SECONDS
                and of(s, "threads") == 4
            ),
            "the workload",
        )
        agent.finish()
    assert of(scrape, "processes") == 1
    assert of(scrape, "cpu_seconds_total") < 2 * CPU_SECONDS
    assert BALLAST_BYTES < of(scrape, "resident_memory_bytes") < 2 * BALLAST_BYTES
    assert of(scrape, "connections_total", role="client") == 4
    assert of(scrape, "open_errors_total") == 3
    assert of(scrape, "opens_total") == 10
    assert scrape.total("spillway_host_threads") == 4


def test_a_new_series_reads_zero_while_the_hosts_total_does_not():
    command = ["sh", "-c", "dd if=/dev/zero of=/dev/null bs=1000 count=7 status=none; exec cat"]
    written = {"kind": "file", "direction": "write"}
    with Agent(command, env={"SPILLWAY_METRICS_WARMUP": "1h"}) as agent:
        scrape = agent.scrape_when(
            lambda s: s.total("spillway_host_io_bytes_total", **written) == 7000, "dd's bytes"
        )
        assert scrape.total("spillway_io_bytes_total", program="dd", **written) == 0
        assert scrape.total("spillway_program_processes", program="dd") == 0
        assert 'spillway_io_bytes_total{program="dd"' in scrape.text
        assert agent.finish().program("dd").io["file", "write"].bytes == 7000
