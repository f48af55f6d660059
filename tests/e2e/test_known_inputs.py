"""Inputs that have broken other monitoring agents, each on the real probe."""

import ctypes
import os
import shlex
import shutil
import signal
import socket
import sys

import pytest

from harness.agent import Agent, trace
from harness.cpu import CpuSampler, mean_cores
from harness.memory import resident_bytes_without_rings
from harness.metrics import fetch
from harness.process import wait_until

pytestmark = pytest.mark.live

SET_POINT, SET_POINT_CORES = "20m", 0.020

PRELUDE = """
import ctypes, os, socket, sys, time
libc = ctypes.CDLL(None)
null = os.open("/dev/null", os.O_WRONLY)
def become(name): libc.prctl(15, name, 0, 0, 0)
"""


def python(script):
    return [sys.executable, "-c", PRELUDE + script + "\nbecome(b'done')"]


def written(summary, name, kind="file"):
    io = summary.program(name).io[kind, "write"]
    return io.bytes, io.operations, io.errors


def assert_no_overshoot(windows):
    """One-sided, so a slow machine cannot fail it. An agent that kept all would be far above."""
    assert mean_cores(windows) < 1.25 * SET_POINT_CORES, windows
    assert max(window.cores for window in windows) < 1.75 * SET_POINT_CORES, windows


def test_dd_of_single_bytes_cannot_push_the_agent_past_its_set_point():
    command = ["timeout", "60", "dd", "if=/dev/zero", "of=/dev/null", "bs=1"]
    with Agent(command, "--set-point", SET_POINT) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as cpu:
            cpu.wait_for_window(5)
        agent.send_signal(signal.SIGTERM)
        agent.wait()
        calls = agent.summary().program("dd").calls
    assert_no_overshoot(cpu.windows()[1:])
    assert calls.shed > calls.kept > 0
    assert calls.lost == 0


def test_a_tenfold_jump_loses_nothing_and_does_not_overshoot():
    script = """
for name, batch in (b"quiet", 80), (b"loud", 800):
    become(name)
    start = time.monotonic()
    for i in range(300):
        time.sleep(max(0, start + i / 100 - time.monotonic()))
        for _ in range(batch): os.write(null, b"x")
become(b"done")
print("done", flush=True)
sys.stdin.read()
"""
    with Agent(python(script), "--set-point", SET_POINT) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as cpu:
            wait_until(lambda: agent.stdout, "the jump to end")
        summary = agent.finish()
    assert_no_overshoot(cpu.windows()[1:])
    assert summary.calls.lost == 0
    assert written(summary, "quiet") == (24_000, 24_000, 0)
    assert written(summary, "loud") == (240_000, 240_000, 0)
    assert summary.program("loud").calls.shed_share > summary.program("quiet").calls.shed_share


def test_spinning_on_accept_hides_no_send_and_is_no_error():
    script = """
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server = listener.accept()
listener.setblocking(False)
become(b"spinner")
for _ in range(100):
    for _ in range(3000): assert libc.accept(listener.fileno(), None, None) == -1
    client.send(b"x" * 50)
"""
    summary = trace(python(script), "--set-point", "10m")
    spinner = summary.program("spinner")
    assert written(summary, "spinner", "net") == (5000, 100, 0)
    assert spinner.calls.offered >= 300_100
    assert spinner.calls.shed > 0
    assert sum(io.errors for io in spinner.io.values()) == 0
    (entry,) = (p for p in summary.raw["programs"] if p["program"] == "spinner")
    assert (entry["accepted_connections"], entry["opens"]["errors"]) == (0, 0)


def test_a_name_that_the_kernel_cuts_mid_character_is_repaired(tmp_path):
    """Its way into Prometheus's text and protobuf is in test_text.py."""
    program = shutil.copy(shutil.which("dd"), tmp_path / "a日本語日本語")
    summary = trace([program, "if=/dev/zero", "of=/dev/null", "bs=9", "count=1", "status=none"])
    assert written(summary, "a日本語日\ufffd") == (9, 1, 0)


def test_two_groups_with_the_same_labels_are_one_series():
    script = r"""
for name, size in (b"twin\xfe", 3), (b"twin\xff", 4):
    become(name)
    os.write(null, b"x" * size)
become(b"done")
sys.stdin.read()
"""
    with Agent(python(script)) as agent:
        metrics = agent.scrape_when(
            lambda m: m.select("spillway_program_threads", program="done"), "it"
        )
        summary = agent.finish()
    (series,) = metrics.select("spillway_io_bytes_total", program="twin\ufffd")
    assert series.value == 7
    assert written(summary, "twin\ufffd") == (7, 2, 0)


def test_thousands_of_short_lived_names_leave_series_and_memory_bounded(tmp_path):
    script = """
sink = os.eventfd(0)  # its kind is `other`, which nothing else here writes to
for wave, _ in enumerate(sys.stdin):
    for i in range(1500):
        become(b"n%d-%d" % (wave, i))
        os.eventfd_write(sink, 1)
    become(b"waiting")
"""
    config = tmp_path / "spillway.yaml"
    config.write_text("set_point: 200m\nmetrics: {max_series: 1000}")
    channel = {"kind": "other", "direction": "write"}
    memory = []
    with Agent(python(script), "--config", config) as agent:
        for wave in range(1, 15):
            agent.send("\n")
            total = wave * 1500 * 8
            metrics = agent.scrape_when(
                lambda m, total=total: m.total("spillway_host_io_bytes_total", **channel) == total,
                "the wave",
            )
            assert len(metrics.samples) <= 1000
            assert metrics.total("spillway_io_bytes_total", **channel) == total
            memory.append(resident_bytes_without_rings(agent.pid))
        summary = agent.finish()
    assert metrics.total("spillway_series_folded_total") > 5000
    assert summary.total("other", "write").bytes == total
    assert len(summary.programs) <= 6001
    # Remembering the last seven waves would take over 50 MB.
    assert memory[-1] - max(memory[:7]) < 16 << 20, memory


@pytest.mark.parametrize("mode", ["kernel", "userspace"])
def test_a_wrapper_is_counted_as_itself_until_it_execs(tmp_path, mode):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(
        "#!/bin/sh\nprintf 12345 > /dev/null\nsleep 1.2\n"
        "exec dd if=/dev/zero of=/dev/null bs=100 count=3 status=none\n"
    )
    wrapper.chmod(0o755)
    summary = trace([wrapper], "--shedding", mode, "--set-point", "500m")
    assert written(summary, "wrapper") == (5, 1, 0)
    assert written(summary, "dd") == (300, 3, 0)


@pytest.mark.parametrize(("mode", "set_point"), [("kernel", "5m"), ("off", "500m")])
def test_processes_that_live_milliseconds_are_counted_from_birth(mode, set_point):
    brief = "dd if=/dev/zero of=/dev/null bs=7 count=1 status=none"
    command = ["sh", "-c", f"for i in $(seq 200); do {brief}; done"]
    summary = trace(command, "--shedding", mode, "--set-point", set_point)
    assert written(summary, "dd") == (1400, 200, 0)


NGINX = """
daemon off;
user root;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  sendfile on;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


def test_nginx_with_sendfile_reads_the_file_and_writes_the_network(tmp_path):
    size, requests = 1_000_000, 20
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "page").write_text("x" * size)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port))
    config = tmp_path / "spillway.yaml"
    config.write_text("custom_metrics: [{name: sent, when: evt.type = sendfile, sum: evt.rawres}]")
    nginx = shlex.join(["/usr/sbin/nginx", "-p", str(tmp_path), "-c", "nginx.conf", "-e", "stderr"])
    command = ["sh", "-c", f"{nginx} & read _; kill -QUIT $!; wait"]
    with Agent(command, "--config", config, "--set-point", "500m") as agent:
        wait_until((tmp_path / "nginx.pid").exists, "nginx to listen")
        for _ in range(requests):
            assert len(fetch(f"http://127.0.0.1:{port}/page")) == size
        summary = agent.finish()

    body = size * requests
    io = summary.program("nginx").io
    assert summary.raw["custom_metrics"]["sent"][0]["value"] == body
    assert body <= io["file", "read"].bytes < body + size  # and its own files
    assert body < io["net", "write"].bytes < body + 500 * requests  # and the headers
    (page,) = (file for file in summary.raw["files"] if file["path"] == str(tmp_path / "page"))
    assert (page["direction"], page["bytes"]) == ("read", body)


def has_io_uring():
    ring = ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120))
    if ring >= 0:
        os.close(ring)
    return ring >= 0


@pytest.mark.skipif(not has_io_uring(), reason="io_uring is turned off here")
def test_the_calls_of_io_uring_are_counted_and_its_bytes_are_not(tmp_path):
    script = """
import mmap, struct
SETUP, ENTER, WRITE, GET_EVENTS, ENTRIES_OFFSET = 425, 426, 23, 1, 0x10000000
target = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
parameters, data = ctypes.create_string_buffer(120), ctypes.create_string_buffer(100)
ring = libc.syscall(SETUP, 64, parameters)
tail = struct.unpack_from("I", parameters, 44)[0]
queue, entries = mmap.mmap(ring, 4096), mmap.mmap(ring, 4096, offset=ENTRIES_OFFSET)
# The queue's indices are all 0, so every submission is this entry.
struct.pack_into("BBHiQQI", entries, 0, WRITE, 0, 0, target, 0, ctypes.addressof(data), 100)
become(b"uring")
for submitted in range(1, 51):
    struct.pack_into("I", queue, tail, submitted)
    assert libc.syscall(ENTER, ring, 1, submitted, GET_EVENTS, None, None) == 1
"""
    summary = trace([*python(script), tmp_path / "target"])
    assert (tmp_path / "target").stat().st_size == 5000
    assert summary.program("uring").calls.offered == 51  # with the prctl that ends the name
    assert written(summary, "uring") == (0, 0, 0)
