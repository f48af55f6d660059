"""Files, endpoints, histograms and fsyncs from the real probe, while most calls are shed."""

import socket
import sys
import textwrap

import pytest

from harness.agent import Agent, trace
from harness.summary import CHANNELS, DIRECTIONS, counts
from harness.workload import then_linger

pytestmark = pytest.mark.live

SCARCE = ("--set-point", "10m")
UNNAMED = {"(other)", "(unknown)"}


def script(body, *arguments):
    """A Python command that runs `body` as the program "subject", once its imports are done."""
    prologue = "import ctypes, os, socket, sys\nrename = ctypes.CDLL(None).prctl\n"
    source = f"{prologue}rename(15, b'subject')\n{textwrap.dedent(body)}\nrename(15, b'python')"
    return [sys.executable, "-I", "-c", source, *arguments]


def detail(summary, table):
    return [entry for entry in summary.raw[table] if entry["program"] == "subject"]


def named_files(summary):
    return {
        (e["path"], e["direction"]) for e in detail(summary, "files") if e["path"] not in UNNAMED
    }


def raw_program(summary):
    (program,) = detail(summary, "programs")
    return program


def assert_detail_adds_up(summary):
    io = summary.program("subject").io
    for table, kind in (("files", "file"), ("connections", "net")):
        for direction in DIRECTIONS:
            parts = [e["bytes"] for e in detail(summary, table) if e["direction"] == direction]
            # Each entry is rounded to whole bytes.
            assert sum(parts) == pytest.approx(io[kind, direction].bytes, abs=len(parts) / 2)


@pytest.mark.parametrize(
    ("kind", "count"), [("open-storm", 150_000), ("connect-storm", 15_000), ("exec-storm", 1500)]
)
def test_lifecycle_calls_are_shed_too(workload, kind, count):
    load = workload(kind, "subject", count=count)
    summary = trace(load.command, "--set-point", "5m")
    program, truth = summary.program("subject"), load.truth()
    # Shedding reads and writes alone could not account for this many.
    assert program.calls.shed > sum(io.operations for io in truth.io.values())
    assert counts(program.io) == counts(truth.io)
    assert_detail_adds_up(summary)


@pytest.mark.parametrize("reopen", [False, True], ids=["kept-open", "reopened"])
def test_files_add_up_to_the_exact_total(workload, reopen):
    load = workload("files", "subject", count=200_000, reopen=reopen)
    summary = trace(load.command, *SCARCE)
    used = {key for key, io in load.truth().files.items() if io.bytes}
    assert summary.calls.shed > summary.calls.kept
    assert set(sorted(used)[:5]) <= named_files(summary) <= used
    assert_detail_adds_up(summary)


RELEASES = {
    "close": "os.close(fd); assert os.open(path, flags) == fd",
    "close_range": "os.closerange(fd, fd + 2); assert os.open(path, flags) == fd",
    "dup2": "new = os.open(path, flags); os.dup2(new, fd); os.close(new)",
}


@pytest.mark.parametrize("replace", RELEASES.values(), ids=RELEASES)
def test_a_reused_descriptor_credits_the_file_behind_it(tmp_path, replace):
    source, sink, unused = (tmp_path.resolve() / name for name in ("source", "sink", "unused"))
    for path in (source, sink, unused):
        path.write_bytes(bytes(100))
    # One number stands for each file in turn, so a stale name would show as a wrong direction.
    body = f"""
        source, sink, unused = sys.argv[1:]
        flags = os.O_RDWR
        fd = os.open(unused, flags)
        def switch(path):
            {replace}
        for _ in range(20_000):
            switch(source)
            os.pread(fd, 100, 0)
            switch(sink)
            os.pwrite(fd, bytes(7), 0)
            switch(unused)
    """
    summary = trace(script(body, source, sink, unused), *SCARCE)
    assert summary.calls.shed > summary.calls.kept
    assert counts(summary.program("subject").io) == {
        ("file", "read"): (2_000_000, 20_000, 0),
        ("file", "write"): (140_000, 20_000, 0),
    }
    assert named_files(summary) == {(str(source), "read"), (str(sink), "write")}
    assert_detail_adds_up(summary)


CONVERSATIONS = {
    "tcp": """
        server.listen(8)
        client.connect(address)
        peer, _ = server.accept()
    """,
    "tcp-without-backlog": """
        server.listen(0)
        client.connect(address)
        peer, _ = server.accept()
    """,
    "udp": """
        peer = server
    """,
    "connected-udp": """
        client.connect(address)
        peer = server
    """,
}


@pytest.fixture(params=[(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")], ids=["v4", "v6"])
def loopback(request):
    family, host = request.param
    try:
        socket.create_server((host, 0), family=family).close()
    except OSError as error:
        pytest.skip(f"cannot listen on {host}: {error}")
    return family, host


@pytest.mark.parametrize("protocol", CONVERSATIONS)
def test_both_ends_name_the_server_and_their_role(loopback, protocol):
    family, host = loopback
    is_udp = protocol.endswith("udp")
    kind = socket.SOCK_DGRAM if is_udp else socket.SOCK_STREAM
    # A UDP socket counts as a server only if it chose its port.
    with socket.socket(family, kind) as finder:
        finder.bind((host, 0))
        port = finder.getsockname()[1]
    body = f"""
        server, client = (socket.socket({family:d}, {kind:d}) for _ in range(2))
        server.bind(("{host}", {port}))
        address = server.getsockname()
        {CONVERSATIONS[protocol]}
        for _ in range(30_000):
            {"client.sendto(bytes(11), address)" if protocol == "udp" else "client.send(bytes(11))"}
            _, sender = peer.recvfrom(11)
            {"peer.sendto(bytes(101), sender)" if is_udp else "peer.send(bytes(101))"}
            client.recvfrom(101)
    """
    summary = trace(script(body), *SCARCE)
    named = {
        (e["role"], e["server_address"], e["server_port"], e["direction"]): e
        for e in detail(summary, "connections")
        if e["server_address"] not in UNNAMED
    }
    sizes = {
        ("client", host, port, "write"): 11,
        ("server", host, port, "read"): 11,
        ("server", host, port, "write"): 101,
        ("client", host, port, "read"): 101,
    }
    assert summary.calls.shed > 0
    assert named.keys() == sizes.keys()
    for key, size in sizes.items():
        tolerance = 6 * named[key]["standard_error"] + 1
        assert named[key]["bytes"] == pytest.approx(30_000 * size, abs=tolerance)
    assert_detail_adds_up(summary)


def test_the_histogram_counts_every_operation(workload):
    load = workload("family", "subject", count=300)
    summary = trace(load.command, "--set-point", "5m")
    io, truth = raw_program(summary)["io"], load.truth()
    assert summary.calls.shed > 0
    for kind, direction in CHANNELS:
        assert sum(io[kind][direction]["duration_buckets"]) == truth.io[kind, direction].operations


def test_fsyncs_are_counted_while_shed():
    body = """
        fd = os.memfd_create("synced")
        for _ in range(50_000):
            os.fsync(fd)
            os.fdatasync(fd)
    """
    summary = trace(script(body), *SCARCE)
    syncs = raw_program(summary)["fsync"]
    assert summary.program("subject").calls.shed > 0
    assert syncs["operations"] == 100_000
    assert syncs["seconds"] > 0


def test_a_scrape_has_the_histogram_and_the_probes_cost(workload):
    load = workload("flood", "subject", count=300_000)
    labels = {"program": "subject", "kind": "file", "direction": "write"}
    with Agent(then_linger(load.command), *SCARCE) as agent:
        scrape = agent.scrape_when(
            lambda m: m.total("spillway_io_operations_total", **labels) == 300_000, "every write"
        )
    assert scrape.total("spillway_io_duration_seconds_count", **labels) == 300_000
    assert scrape.total("spillway_io_duration_seconds_bucket", le="+Inf", **labels) == 300_000
    assert scrape.total("spillway_probe_cpu_seconds_total") > 0
