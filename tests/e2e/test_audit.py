"""What goes into the audit trail, on the real probe."""

import errno
import os
import re
import socket
import stat
from collections import Counter
from pathlib import Path

import pytest

from harness.agent import Agent, trace
from harness.paths import WORKLOAD32
from harness.process import Process
from harness.trail import only

pytestmark = pytest.mark.live
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount or change its user")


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
