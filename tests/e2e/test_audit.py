"""What goes into the audit trail, on the real probe."""

import errno
import os
import re
import socket
import stat
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from harness import intrusion
from harness.agent import Agent, trace
from harness.paths import WORKLOAD32
from harness.process import Process
from harness.trail import Trail, calls_in_gaps

pytestmark = pytest.mark.live
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount or change its user")

PRELUDE = """
import contextlib, ctypes, os, socket, threading, time
libc = ctypes.CDLL(None)
def call(number, *arguments):
    return libc.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
def flood(calls):
    for _ in range(calls):
        os.chmod(".", 0o700)
def spawn(work, *arguments):
    if (child := os.fork()) == 0:
        work(*arguments)
        os._exit(0)
    return child
"""


@pytest.fixture
def trail(tmp_path):
    return Trail(tmp_path)


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


@pytest.fixture
def audit(trail, here, tmp_path):
    """Runs Python in `here`, and returns its calls and gaps."""

    def run(code, *options, settings="", prefix=()):
        (tmp_path / "settings.yaml").write_text(settings)
        (tmp_path / "code.py").write_text(f"{PRELUDE}os.chdir('{here}')\n{textwrap.dedent(code)}")
        command = [*prefix, sys.executable, "-BIS", tmp_path / "code.py"]
        summary = trace(command, *trail.options, "--config", tmp_path / "settings.yaml", *options)
        assert trail.verify().returncode == 0
        start, *records, stop = trail.records()
        assert (start["type"], stop["type"]) == ("start", "stop")
        counts = summary.raw["audit"]
        assert counts["recorded"] == sum(record["type"] == "call" for record in records)
        assert counts["withheld"] + counts["lost"] == calls_in_gaps(records)
        return records

    return run


def only(records, syscall, *keys):
    return [tuple(r.get(key) for key in keys) for r in records if r.get("syscall") == syscall]


@pytest.mark.parametrize("mode", ["kernel", "userspace", "timeslice", "off"])
def test_a_record_says_who_did_what(trail, here, mode):
    script = f"cd {here}; echo $$; /bin/sh -c 'echo payload >out' 'two words'; exit"
    environment = {"PASSWORD": "hunter2"}
    options = [*trail.options, "--shedding", mode]
    with Agent(["/bin/sh", "-c", script], *options, env=environment) as agent:
        agent.finish()
        shell = int(agent.stdout)
    _, started, opened = trail.records("call")
    process = {
        "program": "sh",
        "executable": os.path.realpath("/bin/sh"),
        "arguments": ["/bin/sh", "-c", "echo payload >out", "two words"],
        "parent_pid": shell,
        "parent_program": "sh",
        "uid": os.getuid(),
        "gid": os.getgid(),
    }
    assert started.items() >= (process | {"syscall": "execve", "path": "/bin/sh"}).items()
    assert opened.items() >= (process | {"syscall": "openat", "path": f"{here}/out"}).items()
    assert opened["pid"] == started["pid"] != shell
    assert started["started"] <= started["time"] <= opened["time"]
    assert not any(b"hunter2" in file.read_bytes() for file in trail.directory.iterdir())


def test_the_environment_is_not_read_even_where_it_follows_short_arguments(trail):
    trace(["env", "-i", "/usr/bin/env", "-S", "PASSWORD=${PATH}hunter2 /bin/true"], *trail.options)
    last = trail.records("call")[-1]
    assert (last["arguments"], last["path"]) == (["/bin/true"], "/bin/true")
    assert "hunter2" not in str(last)


def test_paths_are_whole_whatever_names_them(audit, here):
    records = audit("""
        os.makedirs("a/b")
        os.symlink("a/b", "link")
        folder = os.open("a", os.O_RDONLY)
        file = os.open("link/new", os.O_WRONLY | os.O_CREAT)
        os.open("link/new", os.O_RDONLY)
        os.write(file, b"payload")
        os.fchmod(file, 0o600)
        os.rename("b/new", "./moved", src_dir_fd=folder)
        call(452, folder, b"../moved", 0o4755, 0)
        call(437, folder, b"how", (ctypes.c_uint64 * 3)(os.O_RDWR | os.O_CREAT, 0o600, 0), 24)
        call(437, folder, b"how", (ctypes.c_uint64 * 3)(os.O_RDONLY, 0, 0), 24)
        call(2, b"absent/\\xff\\n", os.O_WRONLY)
        call(87, 1)
        call(87, b"")
        os.unlink("moved")
    """)
    assert only(records, "openat", "path", "requested_path") == [
        (f"{here}/a/b/new", f"{here}/link/new")
    ]
    assert only(records, "fchmod", "path", "parameters") == [(f"{here}/a/b/new", {"mode": 0o600})]
    assert only(records, "renameat", "path", "new_path") == [(f"{here}/a/b/new", f"{here}/moved")]
    assert only(records, "fchmodat2", "path", "parameters") == [
        (f"{here}/a/../moved", {"mode": stat.S_ISUID | 0o755, "flags": 0})
    ]
    assert only(records, "openat2", "path") == [(f"{here}/a/how",)]
    assert only(records, "open", "path", "path_hex", "error") == [
        (f"{here}/absent/\ufffd\n", (bytes(here) + b"/absent/\xff\n").hex(), "ENOENT")
    ]
    assert only(records, "unlink", "path", "result") == [
        ("(unknown)", -errno.EFAULT),
        (None, -errno.ENOENT),
        (f"{here}/moved", 0),
    ]
    assert "payload" not in str(records)


def test_a_file_too_deep_to_spell_keeps_its_name(audit):
    records = audit("""
        for _ in range(70):
            os.mkdir("d")
            os.chdir("d")
        open("hidden", "w")
    """)
    assert only(records, "openat", "path") == [("(unknown)/hidden",)]


def test_a_connect_names_its_peer(audit, here):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        records = audit(f"""
            socket.socket().connect(("127.0.0.1", {port}))
            socket.socket(type=socket.SOCK_DGRAM).connect(("127.0.0.1", {port}))
            socket.socket(socket.AF_UNIX).connect_ex("absent")
            socket.socket(socket.AF_UNIX).connect_ex("\\0{here}")
        """)
    assert only(records, "connect", "peer", "error") == [
        (f"127.0.0.1:{port}", None),
        (f"127.0.0.1:{port}", None),
        (f"unix:{here}/absent", "ENOENT"),
        (f"unix:@{here}", "ECONNREFUSED"),
    ]


def test_an_exec_has_its_arguments_up_to_a_limit_and_a_failed_one_its_path(audit, here):
    records = audit("""
        call(59, b"absent", 0, 0)
        thread = threading.Thread(target=os.execv, args=("/bin/true", ["true", "", "x" * 5000]))
        thread.start()
        thread.join()
    """)
    *_, failed, last = only(records, "execve", "path", "error", "arguments", "arguments_cut")
    assert failed[:2] == (f"{here}/absent", "ENOENT")
    assert last == ("/bin/true", None, ["true", "", "x" * 4090], True)


def test_x32_calls_are_protected_whether_or_not_the_kernel_runs_them(audit, here):
    records = audit("""
        x32 = 0x40000000
        call(x32 | 87, b"absent")
        call(x32 | 520, b"absent", 0, 0)
    """)
    assert only(records, "unlink", "path") == [(f"{here}/absent",)]
    assert only(records, "execve", "path")[-1] == (f"{here}/absent",)


@as_root
def test_mounts_modules_ptrace_and_setuid(audit, here):
    code = """
        os.mkdir("first"), os.mkdir("second")
        assert call(165, b"scratch", b"first", b"tmpfs", 0, b"size=424k") == 0
        assert call(429, -100, b"first", -100, b"second", 0) == 0
        os.setresuid(1000, 1001, 1002)
        call(313, os.open("second", os.O_RDONLY), b"", 0)
        call(101, 0, 0, 0, 0)
    """
    records = audit(code, prefix=["unshare", "--mount"])
    assert only(records, "mount", "source", "path", "name")[-1] == (
        "scratch",
        f"{here}/first",
        "tmpfs",
    )
    assert "424k" not in str(records)
    assert only(records, "move_mount", "path", "new_path") == [(f"{here}/first", f"{here}/second")]
    assert only(records, "setresuid", "uid", "euid", "parameters") == [
        (1000, 1001, {"uid": 1000, "euid": 1001, "suid": 1002})
    ]
    assert len(only(records, "finit_module")) == 1
    assert only(records, "ptrace", "parameters") == [({"request": 0, "pid": 0},)]


def test_a_32_bit_process_is_no_way_round(trail):
    trace([WORKLOAD32], *trail.options)
    started, opened, connected = trail.records("call")
    assert (started["syscall"], started["executable"]) == ("execve", str(WORKLOAD32))
    assert (opened["syscall"], opened["path"]) == ("open", "/dev/zero")
    assert re.fullmatch(r"127\.0\.0\.1:[1-9]\d*", connected["peer"])


def test_the_set_is_configurable(audit, here):
    code = "os.mkdir('made'); os.rmdir('made'); os.symlink('target', 'link')"
    records = audit(code, settings="audit: {calls: [mkdir, link]}")
    assert [(r["syscall"], r["path"], r.get("source")) for r in records] == [
        ("mkdir", f"{here}/made", None),
        ("symlink", f"{here}/link", "target"),
    ]


def test_nothing_outside_the_scope_is_recorded(trail, here):
    with Agent(["cat"], *trail.options) as agent:
        agent.wait_until_tracing()
        (here / "outside").write_text("")
        agent.finish()
    assert {record["syscall"] for record in trail.records("call")} == {"execve"}
    assert {record["parent_program"] for record in trail.records("call")} == {""}


def test_without_the_option_nothing_of_it_is_in_the_kernel(trail):
    def objects(*options):
        with Process(["cat"]) as subject, Agent(subject.pid, *options) as agent:
            agent.wait_until_tracing()
            links = (str(link.resolve()) for link in Path(f"/proc/{agent.pid}/fd").iterdir())
            return Counter(re.findall(r"bpf.(link|map)", " ".join(links)))

    assert objects(*trail.options) - objects() == {"link": 2, "map": 6}


@pytest.mark.parametrize("flood", intrusion.FLOODS)
def test_no_flood_hides_a_script_or_any_of_its_own_calls(trail, here, flood):
    outcome = intrusion.run(here, flood, *trail.options)
    assert trail.verify().returncode == 0
    records = trail.records()
    script = outcome.script_records(records)
    assert Counter(record.get("syscall") for record in script) == intrusion.true_calls(here)

    recorded = only(records, "chmod", "pid")
    assert len(recorded) + calls_in_gaps(records) == sum(outcome.flooded_calls.values())
    assert (calls_in_gaps(records) > 0) == (flood != "writes")
    if flood == "protected":
        for pid, calls in outcome.flooded_calls.items():
            its_own = [record for record in records if record.get("pid") == pid]
            assert recorded.count((pid,)) + calls_in_gaps(its_own) == calls


def test_honest_bursts_are_recorded_whole(audit):
    code = """
        def burst():
            for _ in range(15):
                flood(1000)
                time.sleep(0.01)
        for _ in range(3): os.waitpid(spawn(burst), 0)
    """
    records = audit(code, "--set-point", "200m")
    assert (len(only(records, "chmod")), calls_in_gaps(records)) == (45_000, 0)


def test_a_flooder_leaves_its_sibling_room_for_a_burst(audit):
    code = """
        def flood_until_told():
            while not os.path.exists("stop"):
                flood(1000)
        def parent():
            flooder = spawn(flood_until_told)
            time.sleep(2)
            os.waitpid(spawn(lambda: [os.close(os.open("f", os.O_CREAT)) for _ in range(9000)]), 0)
            os.mkdir("stop")
            os.waitpid(flooder, 0)
        os.waitpid(spawn(parent), 0)
    """
    records = audit(code, "--set-point", "200m")
    assert len(only(records, "openat")) == 9000
    assert calls_in_gaps(records) > 0


def test_a_gap_is_said_aloud(trail):
    flood = ["bash", "-c", "for i in {1..1000}; do : >/dev/null; done"]
    with Agent(flood, *trail.options, env={"SPILLWAY_AUDIT_CALLS_PER_SECOND": "1"}) as agent:
        withheld = agent.finish().raw["audit"]["withheld"]
        assert re.search(r"gap of \d+ calls by bash .*raise audit.calls_per_second", agent.stderr)
        assert f"{withheld:,} in gaps" in agent.stderr


def test_threads_share_an_allowance_and_a_gap_says_who_and_when(audit):
    records = audit(
        """
        threads = [threading.Thread(target=flood, args=(20_000,)) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
        settings="audit: {calls_per_second: 10}",
    )
    gaps = [record for record in records if record["type"] == "gap"]
    assert len(only(records, "chmod")) + calls_in_gaps(gaps) == 80_000
    assert len(only(records, "chmod")) < 2000
    for gap in gaps:
        assert (gap["pid"], gap["program"]) == (records[0]["pid"], records[0]["program"])
        assert (gap["cause"], gap["descendants"]) == ("allowance", False)
        assert records[0]["time"] <= gap["first"] <= gap["last"]


def test_a_spawner_pays_for_its_flooders_and_its_other_children_are_heard(audit):
    records = audit("""
        def quiet(name):
            for _ in range(40):
                open(name, "w")
        def elder():
            os.read(reader, 1)
            os.waitpid(spawn(quiet, "grandchild"), 0)
            quiet("elder")
        reader, writer = os.pipe()
        waiting = spawn(elder)
        for turn in range(600):
            os.waitpid(spawn(flood, 1000), 0)
            if turn == 500:
                os.waitpid(spawn(quiet, "newborn"), 0)
                os.write(writer, b"x")
        os.waitpid(waiting, 0)
    """)
    opened = Counter(Path(path).name for (path,) in only(records, "openat", "path"))
    assert opened == {"elder": 40, "grandchild": 40, "newborn": 40}
    recorded = len(only(records, "chmod"))
    assert recorded + calls_in_gaps(records) == 600_000
    assert recorded < 250_000, "an allowance each would have covered them all"


def test_very_many_flooders_gaps_are_put_down_to_their_sponsor(audit):
    code = """
        reader, writer = os.pipe()
        def when_told():
            os.read(reader, 1)
            flood(100)
        children = [spawn(when_told) for _ in range(1500)]
        os.write(writer, b"x" * len(children))
        for child in children: os.waitpid(child, 0)
    """
    records = audit(code, settings="audit: {calls_per_second: 1}")
    assert len(only(records, "chmod")) + calls_in_gaps(records) == 150_000
    sponsors = {record["pid"] for record in records if record.get("descendants")}
    assert sponsors == {records[0]["pid"]}


def test_a_flooder_that_calms_down_is_heard_again_whatever_its_siblings_do(audit):
    code = """
        def flood_until_told():
            while not os.path.exists("stop"):
                flood(1000)
        def calm_down():
            flood(20_000)
            for turn in range(140):
                time.sleep(0.05)
                open("calm" if turn >= 120 else "calming", "w")
        flooder = spawn(flood_until_told)
        os.waitpid(spawn(calm_down), 0)
        os.mkdir("stop")
        os.waitpid(flooder, 0)
    """
    records = audit(code, settings="audit: {calls_per_second: 200}")
    opened = Counter(Path(path).name for (path,) in only(records, "openat", "path"))
    assert opened["calming"] < 120
    assert opened["calm"] == 20


def test_the_allowance_gives_way_when_the_trail_alone_exceeds_the_set_point(trail, here):
    steady = f"""{PRELUDE}
os.chdir("{here}")
def work():
    for _ in range(600):
        flood(50)
        time.sleep(0.1)
for child in [spawn(work) for _ in range(100)]: os.waitpid(child, 0)"""
    name = "spillway_audit_allowance_calls_per_second"
    with Agent([sys.executable, "-c", steady], *trail.options, "--set-point", "5m") as agent:
        agent.scrape_when(lambda metrics: metrics.total(name) < 500, "a lower allowance")
        agent.scrape_when(
            lambda metrics: metrics.total("spillway_audit_calls_total", outcome="withheld"), "gaps"
        )
