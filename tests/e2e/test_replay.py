"""Replay of generated captures, and of public ones where they are at hand."""

import errno
import os
from pathlib import Path

import pytest

from harness.agent import replay
from harness.capture import Capture, flood_beside_quiet
from harness.paths import ROOT
from harness.summary import counts

PUBLIC = Path(os.environ.get("SPILLWAY_CAPTURES") or ROOT.parent / "shared" / "captures").resolve()

# Bytes of file read, file write, net read and net write, as sysdig 0.29.3 sums them.
PUBLIC_BYTES = {
    "curl_google.scap": (32114, 0, 11562, 110),
    "curl_google_comments.scap": (32114, 0, 11562, 110),
    "single_ipv6_conn.scap": (0, 0, 15, 15),
    "nginx.scap": (17650, 506, 4214, 1800),
    "apache_worker.scap": (276038, 2416, 2300, 7650),
}


def public_capture(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"{name} is absent; set SPILLWAY_CAPTURES (see docs/building.md)")
    return PUBLIC / name


def mixed_capture():
    """The same program on the host and in a container, reusing descriptors across kinds."""
    capture = Capture()
    for scale, container_id in ((1, ""), (3, "abcdef012345")):
        process = capture.process("server", container_id)
        file = process.open("/etc/server.conf")
        for result in (100 * scale, 0, -errno.EIO):
            process.read(file, result)
        process.write(file, 7 * scale)
        process.close(file)
        peer = process.connect("192.0.2.9", 443)
        assert peer.fd == file.fd
        process.write(peer, 50 * scale)
        process.write(peer, -errno.EPIPE)
        process.read(peer, -errno.EAGAIN)
        process.read(peer, 900 * scale)
        out, into = process.pipe()
        process.write(into, 11 * scale)
        process.read(out, 11 * scale)
    return capture


@pytest.fixture(scope="module")
def overload(tmp_path_factory):
    capture = flood_beside_quiet(seconds=5, flood_calls_per_second=10_000)
    return capture, capture.write(tmp_path_factory.mktemp("captures") / "overload.scap")


@pytest.mark.parametrize("name", ["mixed.scap", "mixed.scap.gz"])
def test_replay_is_exact(tmp_path, name):
    capture = mixed_capture()
    summary = replay(capture.write(tmp_path / name))
    assert len(summary.programs) == len(capture.processes)
    for process in capture.processes:
        program = summary.program(process.name, process.container_id)
        assert counts(program.io) == counts(process.io)
        for channel, io in process.io.items():
            assert program.io[channel].seconds == pytest.approx(io.seconds)
        assert program.calls.offered == program.calls.kept == process.calls


def test_keep_sheds_the_flood_only_and_rescales_it(overload):
    capture, path = overload
    summary = replay(path, "--keep", 0.1)
    assert summary.calls.offered == sum(process.calls for process in capture.processes)
    assert summary.calls.kept == pytest.approx(0.1 * summary.calls.offered, rel=0.1)

    flood, quiet = capture.processes
    got, true = summary.program("flood").io["file", "write"], flood.io["file", "write"]
    assert got.bytes == pytest.approx(true.bytes, rel=0.04)
    assert got.operations == pytest.approx(true.operations, rel=0.01)
    assert got.seconds == pytest.approx(true.seconds, rel=0.01)
    assert summary.program("quiet").calls.shed == 0
    assert counts(summary.program("quiet").io) == counts(quiet.io)


def test_the_seed_decides_the_output(overload):
    _, path = overload
    first, again, other = (replay(path, "--keep", 0.1, "--seed", seed) for seed in (1, 1, 2))
    # The agent's own CPU and wall time are measured, not replayed.
    assert first.raw | {"agent": None} == again.raw | {"agent": None}
    assert first.programs != other.programs


@pytest.mark.parametrize(("name", "expected"), PUBLIC_BYTES.items(), ids=PUBLIC_BYTES)
def test_public_captures(name, expected):
    summary = replay(public_capture(name))
    channels = [(kind, way) for kind in ("file", "net") for way in ("read", "write")]
    assert tuple(summary.total(*channel).bytes for channel in channels) == expected
    assert summary.calls.shed == 0


def test_public_captures_joined_add_up(tmp_path):
    """Some are gzipped and some are not, and they are of two versions of the format."""
    joined = tmp_path / "joined.scap"
    joined.write_bytes(b"".join(public_capture(name).read_bytes() for name in PUBLIC_BYTES))
    summary = replay(joined)
    channels = [(kind, way) for kind in ("file", "net") for way in ("read", "write")]
    expected = [sum(column) for column in zip(*PUBLIC_BYTES.values(), strict=True)]
    assert [summary.total(*channel).bytes for channel in channels] == expected


def test_the_container_comes_from_the_cgroup_path():
    nginx = replay(public_capture("nginx.scap")).program("nginx", "0b703f366424")
    assert (nginx.io["net", "read"].bytes, nginx.io["net", "write"].bytes) == (4214, 1800)
