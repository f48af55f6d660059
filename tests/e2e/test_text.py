"""Whatever bytes a workload puts in a name, every output stays valid and carries them as text."""

import json
import os
import shlex
import subprocess
import sys
import unicodedata
from collections import Counter
from types import SimpleNamespace

import pytest

from harness.agent import Agent, replay
from harness.capture import Capture
from harness.paths import SPILLWAY
from harness.process import Process, wait_until
from test_grpc import Reflected, address_of
from test_otlp import Receiver, attributes, metrics_of
from test_top import Tmux

pytestmark = pytest.mark.live

# Each is a program's name and a file's. The kernel cuts the program's at 15 bytes.
NAMES = [
    b'q"},x="',
    b"back\\n\\",
    b"line\nfeed\r\t",
    b"\x1b[2J\x1b]0;x\x07\x7f",
    "c1\u009b\u202e\u2028".encode(),
    b"{}%s%n{0}",
    "a日本語日本語".encode(),
    b"twin\xfe",
    b"twin\xff",
    b"\xed\xa0\x80\xc0\xaf",
    b"(other)",
    b"(unknown)",
]
SIZE = 1000
HOSTNAME = b'h"\n\xff'

# Goes round the names until a line comes, says how often, and stays until its input ends.
WORKLOAD = f"""
import ctypes, os, select, sys
libc = ctypes.CDLL(None)
folder = os.fsencode(sys.argv[1])
files = [(name, os.open(folder + b"/" + name, os.O_WRONLY | os.O_CREAT)) for name in {NAMES}]
rounds = 0
while not select.select([0], [], [], 0.05)[0]:
    rounds += 1
    for name, file in files:
        libc.prctl(15, name, 0, 0, 0)
        os.pwrite(file, bytes({SIZE}), 0)
    libc.prctl(15, {NAMES[3] + NAMES[7]}, 0, 0, 0)
libc.prctl(15, b"done", 0, 0, 0)
print(rounds, flush=True)
sys.stdin.read()
"""


def repaired(name):
    return name.decode(errors="replace")


def expected(folder, rounds):
    """Bytes by program and path. Python's decoder is the reference for the repair."""
    sizes = Counter()
    for name in NAMES:
        sizes[repaired(name[:15]), f"{folder}/{repaired(name)}"] += SIZE * rounds
    return dict(sizes)


def unique(pairs):
    pairs = list(pairs)
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def strict_json(data):
    """Python refuses broken UTF-8 and raw controls; this adds NaN, repeats and lone surrogates."""
    value = json.loads(data.decode(), parse_constant=pytest.fail, object_pairs_hook=unique)
    json.dumps(value, ensure_ascii=False).encode()
    return value


def assert_safe_for_a_terminal(data):
    steering = {"Cc", "Cf", "Zl", "Zp"}
    assert {c for c in data.decode() if unicodedata.category(c) in steering} <= {"\n"}


def output(process, name):
    return (process.directory / name).read_bytes()


def ours(entries, folder):
    return unique((key, size) for key, size in entries if key[1].startswith(f"{folder}/"))


def client(*arguments):
    return subprocess.run([SPILLWAY, *arguments], check=True, capture_output=True).stdout


def first_lines(*arguments):
    """Those of a client that streams: enough for a whole round of the names."""
    with Process([SPILLWAY, *arguments]) as stream:
        wait_until(lambda: stream.stdout.count("\n") > 2 * len(NAMES), "events")
        return output(stream, "stdout").split(b"\n")[:-1]


def screens_of_top(address, home):
    terminal = Tmux(home / "tmux")
    try:
        terminal.run("resize-window", "-x", "200", "-y", "60")
        terminal.run("send-keys", shlex.join([str(SPILLWAY), "top", "--connect", address]), "Enter")
        terminal.wait_for("twin")
        programs = terminal.run("capture-pane", "-p")
        terminal.run("send-keys", "3")
        terminal.wait_for("/twin")
        return programs, terminal.run("capture-pane", "-p")
    finally:
        terminal.run("kill-server")


def observe(agent, writes, home, seen):
    address = address_of(agent)
    seen.event_lines = first_lines("events", "--connect", address, writes)
    seen.event_objects = first_lines("events", "--connect", address, "--json", writes)
    seen.status = client("status", "--connect", address)
    seen.status_object = client("status", "--connect", address, "--json")
    seen.top = screens_of_top(address, home)
    api = Reflected(agent)
    with api.channel:
        seen.planned = wait_until(lambda: api("GetPlan").processes, "a plan")
        agent.send("\n")
        seen.rounds = int(
            wait_until(lambda: agent.stdout.endswith("\n") and agent.stdout, "the end")
        )
        seen.metrics = agent.scrape_when(
            lambda m: m.select("spillway_calls_total", program="done"), "the end"
        )
        seen.sample = next(api("WatchSamples"))
    agent.finish()
    seen.summary, seen.log = output(agent, "summary.json"), output(agent, "stderr")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """All that one agent said about the workload, by every way that it has."""
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("files")
    writes = f"evt.type = pwrite and fd.name startswith {folder}/"
    labels = {"program": "proc.name", "path": "fd.name"}
    custom = {"name": "named", "when": writes, "labels": labels, "sum": "evt.rawres"}
    seen = SimpleNamespace(folder=folder)
    with Receiver() as receiver:
        settings = {
            "set_point": "500m",
            "log": {"level": "trace"},
            "otlp": {"endpoint": f"127.0.0.1:{receiver.port}", "insecure": True},
            "custom_metrics": [custom],
        }
        (home / "spillway.yaml").write_text(json.dumps(settings))
        options = ["--config", home / "spillway.yaml", "--grpc", f"unix:{home}/api.sock"]
        env = {"no_grpc_proxy": "127.0.0.1", "SPILLWAY_HOSTNAME": os.fsdecode(HOSTNAME)}
        with Agent([sys.executable, "-c", WORKLOAD, folder], *options, env=env) as agent:
            observe(agent, writes, home, seen)
        seen.pushed = receiver.requests[-1]
    seen.truth = expected(folder, seen.rounds)
    return seen


BY_FILE = ["spillway_file_bytes_total", "spillway_custom_named_total"]


def test_promtool_accepts_the_scrape_and_no_series_repeats(run):
    scrape = run.metrics.text.encode()
    lint = subprocess.run(
        ["promtool", "check", "metrics"], input=scrape, capture_output=True, check=False
    )
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, b"")
    unique(((s.name, *sorted(s.labels.items())), s.value) for s in run.metrics.samples)
    assert run.metrics.select("spillway_host_info", hostname=repaired(HOSTNAME))


@pytest.mark.parametrize("family", BY_FILE)
def test_the_scrape_has_each_name_with_equal_ones_summed(run, family):
    series = run.metrics.select(family)
    found = (((s.labels["program"], s.labels["path"]), s.value) for s in series)
    assert ours(found, run.folder) == run.truth


@pytest.mark.parametrize("family", BY_FILE)
def test_otlp_has_them(run, family):
    points = ((attributes(p), p.as_double) for p in metrics_of(run.pushed)[family].sum.data_points)
    found = (((labels["program"], labels["path"]), size) for labels, size in points)
    assert ours(found, run.folder) == run.truth
    assert attributes(run.pushed.resource_metrics[0].resource)["host.name"] == repaired(HOSTNAME)


def test_the_api_has_them(run):
    programs = run.sample.programs
    found = (((p.program, f.path), f.estimate.bytes) for p in programs for f in p.files)
    assert ours(found, run.folder) == run.truth
    known = {program.program for program in programs}
    assert {process.program for process in run.planned} <= known


def test_the_summary_is_strict_json_and_has_them(run):
    summary = strict_json(run.summary)
    assert_safe_for_a_terminal(run.summary)
    files = (((f["program"], f["path"]), f["bytes"]) for f in summary["files"])
    assert ours(files, run.folder) == run.truth
    custom = summary["custom_metrics"]["named"]
    assert unique((tuple(s["labels"].values()), s["value"]) for s in custom) == run.truth
    written = unique((p["program"], p["io"]["file"]["write"]["bytes"]) for p in summary["programs"])
    assert written.items() >= {(program, size) for (program, _), size in run.truth.items()}


def test_events_are_one_line_each(run):
    assert_safe_for_a_terminal(b"\n".join(run.event_lines + run.event_objects))
    events = map(strict_json, run.event_objects)
    assert {(event["program"], event["target"]) for event in events} == set(run.truth)
    assert all(b" pwrite(" in line and f") = {SIZE} ".encode() in line for line in run.event_lines)
    assert any(rb"/line\nfeed\r\t) = " in line for line in run.event_lines)


def test_status_is_safe(run):
    assert_safe_for_a_terminal(run.status + run.status_object)
    assert strict_json(run.status_object)["shedding"] == "kernel"


def test_the_log_and_the_exit_table_show_escapes(run):
    assert_safe_for_a_terminal(run.log)
    for shown in (rb"line\nfeed\r\t ", rb"\x1b[2J", "twin\ufffd ".encode()):
        assert b"\n" + shown in run.log


def test_top_shows_escapes(run):
    for screen in run.top:
        for shown in (r"line\nfeed\r\t", r"\x1b[2J", r"c1\u009b", 'q"},x="', "twin\ufffd"):
            assert shown in screen


def test_userspace_shedding_has_the_programs_names_and_valid_paths(tmp_path):
    command = [sys.executable, "-c", WORKLOAD, tmp_path]
    with Agent(command, "--shedding", "userspace", "--set-point", "500m") as agent:
        agent.scrape_when(
            lambda m: m.select("spillway_calls_total", program="(unknown)"), "a round"
        )
        summary = agent.finish()
        truth = expected(tmp_path, int(agent.stdout))
        strict_json(output(agent, "summary.json"))
        assert_safe_for_a_terminal(output(agent, "stderr"))
    for (program, _), size in truth.items():
        assert summary.program(program).io["file", "write"].bytes == size
    assert f"{tmp_path}/line.feed.." in {file["path"] for file in summary.raw["files"]}


def test_a_captures_names_are_text_too(tmp_path):
    capture = Capture()
    names = [repaired(name[:15]) for name in NAMES]
    for name in names:
        process = capture.process(name)
        process.write(process.open(f"/{name}"), SIZE)
    summary = replay(capture.write(tmp_path / "names.scap"))
    found = {program.name: program.io["file", "write"].bytes for program in summary.programs}
    assert found == {name: SIZE * count for name, count in Counter(names).items()}
