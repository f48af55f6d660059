"""The paper's mixes A to H (its Tables 1 and 2), and R for Redis.

The counts of instances are the paper's. Each is a single process, which fits a small machine and
puts all of its I/O in one /proc/PID/io.
"""

import json
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.process import Argument
from harness.summary import KINDS
from harness.workload import Workload

# Table 1's. simplefile runs as `workload`, so that its set-up and its report have the same name.
PRIORITIES = {"nginx": 3, "postmark": 4, "fio": 4, "workload": 2, "apache2": 2}
CONNECTIONS = 8
PAGE_BYTES = 4096


@dataclass(frozen=True)
class Instance:
    program: str
    command: Sequence[Argument]
    # A server's port, and the load generator that runs outside the agent's scope.
    port: int | None = None
    client: Sequence[Argument] = ()
    # A job that times its own calls starts once it has read this, and ends by itself.
    start_input: str | None = None
    own_seconds_per_operation: Callable[[], float] | None = None
    # The kinds of reads that the kernel's rchar counts for this program.
    accounted_reads: Sequence[str] = KINDS


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _site(directory: Path, port: int, seconds: float) -> list[Argument]:
    """Writes a page, and returns the command that requests it."""
    page = directory / "page.html"
    page.write_text("x" * PAGE_BYTES)
    page.chmod(0o644)
    url = f"http://127.0.0.1:{port}/{page.name}"
    return ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds + 10:.0f}s", url]


def nginx(directory: Path, seconds: float) -> Instance:
    port, config = _free_port(), directory / "nginx.conf"
    buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(f"""
        daemon off; master_process off; pid nginx.pid;
        events {{}}
        http {{
            access_log off; sendfile on; tcp_nopush on;
            {" ".join(f"{name}_temp_path {name};" for name in buffers)}
            server {{ listen 127.0.0.1:{port}; root {directory}; }}
        }}
    """)
    command: list[Argument] = ["/usr/sbin/nginx", "-e", "stderr", "-p", directory, "-c", config]
    # It reads requests with recv, which rchar leaves out.
    kinds = [kind for kind in KINDS if kind != "net"]
    return Instance("nginx", command, port, _site(directory, port, seconds), accounted_reads=kinds)


def apache(directory: Path, seconds: float) -> Instance:
    port, config = _free_port(), directory / "apache.conf"
    config.write_text(f"""
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        User #65534
        Group #65534
        DefaultRuntimeDir {directory}
        PidFile apache.pid
        ErrorLog error.log
        DocumentRoot {directory}
    """)
    command: list[Argument] = ["/usr/sbin/apache2", "-X", "-d", directory, "-f", config]
    return Instance("apache2", command, port, _site(directory, port, seconds))


def redis(directory: Path, _seconds: float) -> Instance:
    port = _free_port()
    command: list[Argument] = ["redis-server", "--bind", "127.0.0.1", "--port", port]
    command += ["--dir", directory, "--save", "", "--logfile", "redis.log"]
    client: list[Argument] = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-c", CONNECTIONS]
    client += ["-q", "-t", "set", "-d", 256, "-r", 1000, "-n", 20_000_000]
    return Instance("redis-server", command, port, client)


def postmark(directory: Path, _seconds: float) -> Instance:
    config = directory / "postmark.conf"
    config.write_text(f"set location {directory}\nset transactions 100000000\nrun\nquit\n")
    return Instance("postmark", ["postmark", config])


def fio(directory: Path, seconds: float) -> Instance:
    data, report = directory / "data", directory / "fio.json"
    data.write_bytes(bytes(8 << 20))
    job = ["[mix]", f"filename={data}", "rw=randrw", "bs=4k", "ioengine=psync", "thread"]
    job += ["disk_util=0", "clocksource=clock_gettime", "time_based"]
    job += [f"runtime={seconds * 1000:.0f}ms", ""]

    def seconds_per_operation() -> float:
        result = json.loads(report.read_text())["jobs"][0]
        times = [result[direction]["clat_ns"] for direction in ("read", "write")]
        return float(sum(t["mean"] * t["N"] for t in times) / sum(t["N"] for t in times) / 1e9)

    return Instance(
        "fio",
        ["fio", "--output-format=json", f"--output={report}", "-"],
        start_input="\n".join(job),
        own_seconds_per_operation=seconds_per_operation,
    )


def simplefile(directory: Path, seconds: float) -> Instance:
    load = Workload(directory, "simplefile", "workload", seconds=seconds, wait=True)

    def seconds_per_operation() -> float:
        channels = load.truth().io.values()
        return sum(io.seconds for io in channels) / sum(io.operations for io in channels)

    return Instance(
        load.name, load.command, start_input="", own_seconds_per_operation=seconds_per_operation
    )


Application = Callable[[Path, float], Instance]

# The instances of a mix share standard input, so at most one of them may have a start_input.
MIXES: dict[str, dict[Application, int]] = {
    "A": {nginx: 3},
    "B": {postmark: 3},
    "C": {fio: 1},
    "D": {simplefile: 1},
    "E": {apache: 2},
    "F": {nginx: 3, fio: 1},
    "G": {nginx: 1, simplefile: 1},
    "H": {apache: 1, postmark: 2, fio: 1},
    "R": {redis: 1},
}


def describe(mix: str) -> str:
    return ", ".join(f"{count} {app.__name__}" for app, count in MIXES[mix].items())
