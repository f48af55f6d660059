"""Captures as people save them, captures that were cut or corrupted, and files that are none."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
import struct
import tarfile
import zipfile
import zlib
from itertools import accumulate

import pytest

from harness.agent import replay
from harness.capture import Capture, block, flood_beside_quiet, with_comment
from harness.paths import SPILLWAY
from harness.process import Process
from harness.summary import Summary

WRITES, WRITE_BYTES = 20, 100
OPEN_EXIT, READ_ENTER, SOCKET_EXIT, CONTAINER_JSON = 3, 6, 19, 272
STOP = re.compile(r"stopped at byte (\d+)(?: \(unzipped\))? after (\d+) events: (.*); the figures")


def writer(name="writer", start_seconds=0):
    """Every kind of table, and events that are all writes to a file that only a table names."""
    capture = Capture()
    capture.describe_host("192.0.2.1", "root")
    process = capture.process(name)
    log = process.inherit("/var/log/app.log")
    process.sleep_until(start_seconds)
    for _ in range(WRITES):
        process.write(log, WRITE_BYTES)
    return capture


HEADER, EVENTS = writer().header_blocks(), writer().event_blocks()
WHOLE = bytes(writer())
STARTS = [0, *accumulate(map(len, HEADER + EVENTS))]
NO_EVENTS = b"".join(HEADER)


def zipped(data):
    return gzip.compress(data, mtime=0)


def written(summary):
    return summary.total("file", "write").bytes


def shell(script, *arguments):
    """Runs a line of bash in which `replay` prints a summary. Returns status, output and errors."""
    prelude = 'replay() { "$0" replay --summary - "$@"; }; '
    with Process(["bash", "-c", prelude + script, SPILLWAY, *arguments]) as process:
        return process.wait(), process.stdout, process.stderr


@pytest.fixture
def save(tmp_path):
    def save(data):
        (tmp_path / "saved.scap").write_bytes(data)
        return tmp_path / "saved.scap"

    return save


def replay_damaged(path, *options):
    """Returns the summary, and the byte, the number of events and the reason that it gives."""
    status, output, errors = shell('replay "$@"', path, *options)
    assert status == 1, errors
    stop = STOP.search(errors.splitlines()[-1])
    assert stop, errors
    return Summary.parse(output), int(stop[1]), int(stop[2]), stop[3]


def refusal(script, *arguments):
    status, output, errors = shell(script, *arguments)
    assert (status, output) == (1, ""), errors
    (line,) = errors.splitlines()
    return line


SAVED = {
    "plain": (WHOLE, 1),
    "gzipped": (zipped(WHOLE), 1),
    "gzipped twice": (zipped(zipped(WHOLE)), 1),
    "gzipped and padded": (zipped(WHOLE) + bytes(512), 1),
    "gzipped in pieces": (zipped(WHOLE[:333]) + zipped(b"") + zipped(WHOLE[333:]), 1),
    "joined": (WHOLE * 3, 3),
    "joined then gzipped": (zipped(WHOLE * 2), 2),
    "gzipped then joined": (zipped(WHOLE) * 2, 2),
    "plain and gzipped": (WHOLE + zipped(WHOLE) + WHOLE, 3),
    "joined to empty ones": (NO_EVENTS + WHOLE + NO_EVENTS * 2 + WHOLE + NO_EVENTS, 2),
    "commented": (
        b"".join([with_comment(HEADER[0], "why"), *HEADER[1:]])
        + b"".join(with_comment(event, "look here") for event in EVENTS),
        1,
    ),
    "with host names": (b"".join([*HEADER, EVENTS[0], block(4, bytes(4)), *EVENTS[1:]]), 1),
    "with a newer table": (b"".join([*HEADER, block(0x2FF, b"new"), *EVENTS]), 1),
    "no events": (NO_EVENTS, 0),
    "no events, gzipped": (zipped(NO_EVENTS), 0),
}


@pytest.mark.parametrize(("data", "copies"), SAVED.values(), ids=SAVED)
def test_a_whole_capture_is_counted_exactly(save, data, copies):
    summary = replay(save(data))
    assert written(summary) == copies * WRITES * WRITE_BYTES
    assert summary.calls.offered == copies * WRITES
    assert len(summary.programs) == min(copies, 1)


def test_joined_captures_keep_their_own_processes_and_time(save):
    year = 365 * 86400
    summary = replay(save(bytes(writer("first")) + bytes(writer("second", start_seconds=year))))
    for name in ("first", "second"):
        assert summary.program(name).io["file", "write"].bytes == WRITES * WRITE_BYTES
    assert summary.raw["agent"]["wall_seconds"] == pytest.approx(2 * (2 * WRITES - 1) * 2e-6)


def test_an_older_probe_may_have_lost_events(save):
    """What was lost lies between the enter of one call and the exit of another."""
    capture = writer()
    (process,) = capture.processes
    process.event(READ_ENTER, [bytes(8), bytes(4)])
    process.event(SOCKET_EXIT, [struct.pack("<q", 9)])
    process.write(process.open("/later"), 1)
    assert written(replay(save(bytes(capture)))) == WRITES * WRITE_BYTES + 1


PIPES = {
    "pipe": 'cat "$1" | replay - "${@:2}"',
    "redirection": 'replay - "${@:2}" <"$1"',
    "redirection partly read": '(echo skipped; cat "$1") >f; { read -r; replay - "${@:2}"; } <f',
    "/dev/stdin": 'cat "$1" | replay /dev/stdin "${@:2}"',
    "substitution": 'replay <(cat "$1") "${@:2}"',
    "fifo": 'mkfifo fifo; cat "$1" >fifo & replay fifo "${@:2}"',
}


@pytest.mark.parametrize("keep", [1, 0.1])
@pytest.mark.parametrize("name", ["flood.scap", "flood.scap.gz"])
@pytest.mark.parametrize("script", PIPES.values(), ids=PIPES)
def test_a_pipe_gives_what_the_file_gives(tmp_path, script, name, keep):
    capture = flood_beside_quiet(seconds=2, flood_calls_per_second=2000)
    path = capture.write(tmp_path / name)
    status, output, errors = shell(f"export TMPDIR={tmp_path}; {script}", path, "--keep", keep)
    assert status == 0, errors
    piped = Summary.parse(output)
    assert piped.calls.offered == sum(process.calls for process in capture.processes)
    assert (piped.calls.shed > 0) == (keep < 1)
    assert piped.raw | {"agent": None} == replay(path, "--keep", keep).raw | {"agent": None}
    assert list(tmp_path.iterdir()) == [path]


def test_a_pipe_needs_room_only_to_be_read_twice(save):
    path = save(WHOLE * 100)
    script = 'ulimit -f 64; cat "$1" 2>/dev/null | replay - "${@:2}"'
    assert written(Summary.parse(shell(script, path)[1])) == 100 * WRITES * WRITE_BYTES
    assert "(File too large); set TMPDIR" in refusal(script, path, "--keep", 0.5)
    absent = refusal(f"export TMPDIR=absent; {script}", path, "--keep", 0.5)
    assert "in absent (No such file or directory); set TMPDIR" in absent


# In each table and the first call: inside the block's header, its body and its closing length.
@pytest.mark.parametrize("index", [*range(len(HEADER) + 2), len(STARTS) - 2])
def test_a_cut_inside_a_block_is_reported_at_that_block(save, index):
    events = max(index - len(HEADER), 0)
    for cut in (STARTS[index] + 3, STARTS[index] + 14, STARTS[index + 1] - 1):
        summary, offset, read, reason = replay_damaged(save(WHOLE[:cut]))
        assert (offset, read) == (STARTS[index], events)
        assert "truncated" in reason
        assert written(summary) == events // 2 * WRITE_BYTES


@pytest.mark.parametrize("before", [b"", WHOLE], ids=["alone", "joined"])
@pytest.mark.parametrize("blocks", [1, 2, 3, 4])
def test_a_cut_between_the_tables_is_no_empty_capture(save, before, blocks):
    data = before + b"".join(HEADER[:blocks])
    summary, offset, _, reason = replay_damaged(save(data))
    assert (offset, reason) == (len(data), "it is truncated before the process list")
    assert written(summary) == (WRITES * WRITE_BYTES if before else 0)


@pytest.mark.parametrize("events", [0, 10, len(EVENTS)])
def test_a_gzip_stream_cut_between_blocks_is_truncated(save, events):
    """As a writer leaves it that flushed and then was killed. libscap sees a clean end."""
    data = b"".join(HEADER + EVENTS[:events])
    zipper = zlib.compressobj(wbits=31)
    summary, *stop = replay_damaged(save(zipper.compress(data) + zipper.flush(zlib.Z_SYNC_FLUSH)))
    assert stop == [len(data), events, "the gzip stream is truncated"]
    assert written(summary) == events // 2 * WRITE_BYTES


def test_a_truncated_pipe_stops_at_the_same_place_when_read_twice(save):
    status, output, errors = shell('cat "$1" | replay - --keep 0.5', save(WHOLE[:-1]))
    assert status == 1
    assert f"at byte {STARTS[-2]} after {len(EVENTS) - 1} events" in errors
    assert Summary.parse(output).calls.offered == WRITES - 1


@pytest.mark.parametrize(
    ("event_type", "parameters"),
    [
        (READ_ENTER, [b"abc", bytes(4)]),
        (OPEN_EXIT, []),
        (CONTAINER_JSON, [b"[1]\0"]),
        (CONTAINER_JSON, [b'{"env": ["KEY=secret"\0']),
    ],
    ids=["short number", "no parameters", "wrong JSON", "broken JSON"],
)
def test_an_event_that_libsinsp_rejects_is_damage(save, event_type, parameters):
    capture = writer()
    capture.processes[0].event(event_type, parameters)
    summary, offset, events, reason = replay_damaged(save(bytes(capture) + EVENTS[0] + EVENTS[1]))
    assert (offset, events) == (len(WHOLE), len(EVENTS))
    assert reason.startswith("an event cannot be parsed")
    assert "secret" not in reason
    assert written(summary) == WRITES * WRITE_BYTES


def archives():
    tar, zip_ = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.scap"))
    with zipfile.ZipFile(zip_, "w") as other:
        other.writestr("a.scap", WHOLE)
    return tar.getvalue(), zip_.getvalue()


TAR, ZIP = archives()
PCAP = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
NO_PACKETS = HEADER[0] + block(1, struct.pack("<HHI", 1, 0, 65535))
OTHER_FILES = {
    "empty": (b"", "it is empty"),
    "empty gzip": (zipped(b""), "unzipped, it is empty"),
    "text": (b"1 12:00:00.0 0 cat (7) > read fd=3\n", "it is text"),
    "newline": (b"\n", "it is text"),
    "zeros": (bytes(4096), "it is in an unknown format"),
    "pcap": (PCAP, "it is a pcap of network packets"),
    "gzipped pcap": (zipped(PCAP), "unzipped, it is a pcap of network packets"),
    "pcapng": (NO_PACKETS + block(6, bytes(80)), "it is a pcapng of network packets"),
    "empty pcapng": (NO_PACKETS, "it is a pcapng of network packets"),
    "zstd": (b"\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00", "it is compressed with zstd; use zstd -dc"),
    "xz": (lzma.compress(WHOLE), "it is compressed with xz; use xz -dc"),
    "bzip2": (bz2.compress(WHOLE), "it is compressed with bzip2; use bzip2 -dc"),
    "zip": (ZIP, "it is a zip archive; use unzip -p"),
    "tar.gz": (zipped(TAR), "unzipped, it is a tar archive; use tar -xOf"),
    "big-endian": (
        struct.pack(">IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 2, -1, 28),
        "it is a big-endian capture",
    ),
    "version 2": (WHOLE[:12] + b"\2" + WHOLE[13:], "it is in a newer version"),
}


@pytest.mark.parametrize(("data", "words"), OTHER_FILES.values(), ids=OTHER_FILES)
def test_another_kind_of_file_is_named(save, data, words):
    path = save(data)
    assert refusal('replay "$1"', path).startswith(f"spillway: cannot replay {path}: {words}")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("replay absent.scap", "absent.scap: there is no such file"),
        ("replay .", ".: it is a directory"),
        ("replay - <&-", "standard input: it is closed"),
        ("replay - </dev/null", "standard input: it is empty"),
        ("replay /dev/zero --keep 0.5", "/dev/zero: it is in an unknown format"),
        ("yes 2>/dev/null | replay - --keep 0.5", "standard input: it is text"),
        ("replay - </dev/ptmx", "standard input: it is a terminal"),
    ],
)
def test_what_cannot_be_read_is_refused(script, words):
    assert refusal(script).startswith(f"spillway: cannot replay {words}")


def test_a_file_without_permission_is_refused(save):
    path = save(WHOLE)
    path.chmod(0)
    # Root reads anything, unless it gives up that right.
    drop = "setpriv --bounding-set=-all --inh-caps=-all" if os.geteuid() == 0 else ""
    assert f"{path}: permission denied" in refusal(f'{drop} "$0" replay "$1"', path)


def busy_capture():
    capture = writer()
    for container_id in ("", "abcdef012345"):
        process = capture.process("server", container_id)
        record = json.dumps({"container": {"id": container_id, "name": "web", "type": 0}})
        process.event(CONTAINER_JSON, [record.encode() + b"\0"])
        for descriptor in (process.open("/etc/conf"), process.connect("192.0.2.9", 443)):
            process.write(descriptor, 50)
            process.read(descriptor, 900)
            process.close(descriptor)
        process.read(process.pipe()[0], 11)
    return capture


def mutate(blocks, draw):
    """Mostly keeps the blocks' frames, so that the damage reaches what is inside them."""
    blocks = [bytearray(original) for original in blocks]
    for _ in range(draw.randint(1, 3)):
        victim = draw.choices(blocks, [len(each) for each in blocks])[0]
        at = draw.randrange(len(victim) - 4)
        match draw.randrange(6):
            case 0:
                victim[at] ^= 1 << draw.randrange(8)
            case 1:
                victim[at : at + 4] = struct.pack(
                    "<I", draw.choice([0, 1, 2**16, 2**31, 2**32 - 1])
                )
            case 2:
                victim[at : at + 4] = draw.randbytes(4)
            case 3 if len(victim) > 36:  # in an event, this is its type
                victim[30:32] = struct.pack("<H", draw.randrange(440))
            case 4:
                blocks.insert(draw.randrange(len(blocks)), victim.copy())
            case _:
                del victim[at]
    return b"".join(blocks)


@pytest.mark.parametrize("seed", range(4))
def test_corruption_ends_in_figures_or_a_clear_line(save, seed):
    draw = random.Random(seed)
    capture = busy_capture()
    blocks = capture.header_blocks() + capture.event_blocks()
    statuses = set()
    for _ in range(40):
        data = mutate(blocks, draw)
        path = save(zipped(data) if draw.random() < 0.2 else data)
        status, output, errors = shell('replay "$@"', path, "--keep", draw.choice([1, 0.5]))
        statuses.add(status)
        assert not re.search(r"\.(c|cpp|h)\b", errors), errors
        if status == 1 and not output:
            assert errors.startswith("spillway: cannot replay"), errors
            continue
        Summary.parse(output)
        stop = STOP.search(errors)
        assert status == (1 if stop else 0), errors
        assert not stop or int(stop[1]) <= len(data)
    assert statuses == {0, 1}
