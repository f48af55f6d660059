"""Writes .scap captures with known totals, as libscap 0.20.0 reads them.

A capture is a pcapng-style list of blocks: a section header, the machine, the processes that
exist at the start, and one block per event.
"""

import errno
import gzip
import ipaddress
import itertools
import random
import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from harness.summary import CHANNELS, Channel, Io

_EPOCH_NS = 1_700_000_000 * 10**9
_CALL_NS = 2_000
_AF_INET, _SOCK_STREAM, _O_RDWR = 2, 1, 3  # in Falco's own numbering
_FILE_DESCRIPTOR, _IPV4_INTERFACE = 16, 1


class _Block(IntEnum):
    SECTION = 0x0A0D0D0A
    MACHINE = 0x201
    PROCESSES = 0x215
    EVENT = 0x216
    DESCRIPTORS = 0x218
    INTERFACES = 0x219
    USERS = 0x220


class _Call(IntEnum):
    """The type of a call's enter event. Its exit's is one more."""

    OPEN = 2
    CLOSE = 4
    READ = 6
    WRITE = 8
    SOCKET = 18
    CONNECT = 22
    PIPE = 60


def _i64(value: int) -> bytes:
    return struct.pack("<q", value)


def _u32(value: int) -> bytes:
    return struct.pack("<I", value)


def _text(value: str) -> bytes:
    """A string in a process entry; in an event, strings end with a zero instead."""
    return struct.pack("<H", len(value.encode())) + value.encode()


def _endpoint(address: str, port: int) -> bytes:
    return ipaddress.IPv4Address(address).packed + struct.pack("<H", port)


def _entry(body: bytes) -> bytes:
    return _u32(len(body) + 4) + body


def block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    length = _u32(len(body) + 12)
    return _u32(kind) + length + body + length


def with_comment(original: bytes, comment: str) -> bytes:
    """A section or event block as Wireshark saves it: the comment, then the end of options."""
    option = struct.pack("<H", 1) + _text(comment)
    option += bytes(-len(option) % 4)
    return block(int.from_bytes(original[:4], "little"), original[8:-4] + option + bytes(4))


@dataclass(frozen=True)
class Descriptor:
    fd: int
    kind: str


class CapturedProcess:
    """One single-threaded process. Each method records a call and advances its clock."""

    def __init__(self, pid: int, name: str, container_id: str) -> None:
        self.pid = pid
        self.name = name
        self.container_id = container_id
        self.calls = 0
        self.io: dict[Channel, Io] = dict.fromkeys(CHANNELS, Io())
        self.events: list[tuple[int, bytes]] = []
        self.inherited: list[bytes] = []
        self._now_ns = _EPOCH_NS
        self._open: set[int] = set()

    def sleep_until(self, seconds: float) -> None:
        """Counts from the start of the capture."""
        self._now_ns = max(self._now_ns, _EPOCH_NS + round(seconds * 1e9))

    def inherit(self, path: str) -> Descriptor:
        """A file that was open before the capture began."""
        file = self._allocate("file")
        fields = struct.pack("<qQBI", file.fd, zlib.crc32(path.encode()), _FILE_DESCRIPTOR, _O_RDWR)
        self.inherited.append(_entry(fields + _text(path)))
        return file

    def open(self, path: str) -> Descriptor:
        file = self._allocate("file")
        arguments = [path.encode() + b"\0", _u32(_O_RDWR), _u32(0)]
        device, inode = _u32(1), _i64(zlib.crc32(path.encode()))
        self._call(_Call.OPEN, arguments, [_i64(file.fd), *arguments, device, inode])
        return file

    def connect(self, address: str, port: int) -> Descriptor:
        socket = self._allocate("net")
        fd, family = _i64(socket.fd), bytes([_AF_INET])
        arguments = [_u32(_AF_INET), _u32(_SOCK_STREAM), _u32(0)]
        self._call(_Call.SOCKET, arguments, [fd, *arguments])
        client, server = _endpoint("192.0.2.1", 40000 + socket.fd), _endpoint(address, port)
        self._call(_Call.CONNECT, [fd, family + server], [_i64(0), family + client + server, fd])
        return socket

    def pipe(self) -> tuple[Descriptor, Descriptor]:
        """Returns the end to read and the end to write."""
        out, into = self._allocate("ipc"), self._allocate("ipc")
        self._call(_Call.PIPE, [], [_i64(0), _i64(out.fd), _i64(into.fd), _i64(self.pid)])
        return out, into

    def close(self, descriptor: Descriptor) -> None:
        self._open.remove(descriptor.fd)
        self._call(_Call.CLOSE, [_i64(descriptor.fd)], [_i64(0)])

    def read(self, descriptor: Descriptor, result: int) -> None:
        """`result` is a count of bytes or a negated errno, as for `write`."""
        arguments = [_i64(descriptor.fd), _u32(max(result, 1))]
        self._call(_Call.READ, arguments, [_i64(result), b"", *arguments])
        self._credit((descriptor.kind, "read"), result)

    def write(self, descriptor: Descriptor, result: int) -> None:
        self._call(_Call.WRITE, [_i64(descriptor.fd), _u32(max(result, 1))], [_i64(result), b""])
        self._credit((descriptor.kind, "write"), result)

    def event(self, event_type: int, parameters: list[bytes]) -> None:
        """Records any event, and adds nothing to the totals."""
        lengths = struct.pack(f"<{len(parameters)}H", *map(len, parameters))
        body = lengths + b"".join(parameters)
        header = struct.pack(
            "<QQIHI", self._now_ns, self.pid, 26 + len(body), event_type, len(parameters)
        )
        cpu = bytes(2)
        self.events.append((self._now_ns, block(_Block.EVENT, cpu + header + body)))
        self._now_ns += _CALL_NS

    def entry(self) -> bytes:
        """Its row in the process list, without the optional fields at the end."""
        cgroup = f"/docker/{self.container_id:0<64}" if self.container_id else "/"
        cgroups = "".join(f"{name}={cgroup}\0" for name in ("cpuset", "cpu", "memory"))
        program = f"/usr/bin/{self.name}"
        body = b"".join(
            [
                struct.pack("<5q", self.pid, self.pid, 1, 1, self.pid),  # tid pid ptid sid pgid
                *map(_text, (self.name, program, program, "", "/")),  # comm exe path args cwd
                struct.pack("<Q6I2Q", 1024, *[0] * 8),  # fd limit; flags, user, memory, faults
                _text(""),  # environment
                struct.pack("<2q", self.pid, self.pid),  # ids in its own namespace
                _text(cgroups),
                _text("/"),  # root
            ]
        )
        return _entry(body)

    def _allocate(self, kind: str) -> Descriptor:
        fd = next(fd for fd in itertools.count(3) if fd not in self._open)
        self._open.add(fd)
        return Descriptor(fd, kind)

    def _credit(self, channel: Channel, result: int) -> None:
        if result != -errno.EAGAIN:
            self.io[channel] += Io(max(result, 0), 1, int(result < 0), _CALL_NS / 1e9)

    def _call(self, call: _Call, on_enter: list[bytes], on_exit: list[bytes]) -> None:
        self.calls += 1
        for event_type, parameters in ((call.value, on_enter), (call.value + 1, on_exit)):
            self.event(event_type, parameters)


class Capture:
    def __init__(self) -> None:
        self.processes: list[CapturedProcess] = []
        self._tables: list[bytes] = []

    def process(self, name: str, container_id: str = "") -> CapturedProcess:
        self.processes.append(CapturedProcess(1000 + len(self.processes), name, container_id))
        return self.processes[-1]

    def describe_host(self, address: str, user: str) -> None:
        """Adds a list of one interface, and a list of one user and that user's group."""
        packed = ipaddress.IPv4Address(address).packed
        interface = struct.pack("<HH4sIIQ4s", _IPV4_INTERFACE, 4, packed, 0xFFFFFF, 0, 0, b"eth0")
        account = struct.pack("<BII", 0, 0, 0) + b"".join(map(_text, (user, "/", "/bin/sh")))
        group = struct.pack("<BI", 1, 0) + _text(user)
        self._tables = [
            block(_Block.INTERFACES, _u32(len(interface)) + interface),
            block(_Block.USERS, _entry(account) + _entry(group)),
        ]

    def header_blocks(self) -> list[bytes]:
        return [
            block(_Block.SECTION, struct.pack("<IHHq", 0x1A2B3C4D, 1, 2, -1)),
            block(
                _Block.MACHINE,
                struct.pack("<IQQ128s4Q", 2, 2**32, 2**22, b"generated", _EPOCH_NS, 0, 0, 0),
            ),
            *self._tables,
            block(_Block.PROCESSES, b"".join(process.entry() for process in self.processes)),
            *(
                block(_Block.DESCRIPTORS, _i64(process.pid) + b"".join(process.inherited))
                for process in self.processes
                if process.inherited
            ),
        ]

    def event_blocks(self) -> list[bytes]:
        events = sorted(event for process in self.processes for event in process.events)
        return [event for _, event in events]

    def __bytes__(self) -> bytes:
        return b"".join(self.header_blocks() + self.event_blocks())

    def write(self, path: Path) -> Path:
        """Gzips the capture if the name ends in .gz."""
        data = bytes(self)
        path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
        return path


def flood_beside_quiet(seconds: int, flood_calls_per_second: int) -> Capture:
    """`flood` writes mixed sizes to a file; `quiet`, in a container, sends 100 times a second."""
    capture = Capture()
    sizes = random.Random(1)
    flood = capture.process("flood")
    log = flood.open("/var/log/flood.log")
    for i in range(seconds * flood_calls_per_second):
        flood.sleep_until(i / flood_calls_per_second)
        flood.write(log, sizes.randint(1, 4096))
    quiet = capture.process("quiet", container_id="0123456789ab")
    server = quiet.connect("192.0.2.2", 6379)
    for i in range(seconds * 100):
        quiet.sleep_until(i / 100)
        quiet.write(server, 64)
    return capture
