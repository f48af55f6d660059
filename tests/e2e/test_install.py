"""`cmake --install`, and whether the manual and the completions say what `--help` says."""

import re
import subprocess

import pytest

from harness.capture import flood_beside_quiet
from harness.paths import BUILD
from harness.summary import Summary, counts

SETTINGS = "etc/spillway/spillway.yaml"
OPTION = re.compile(r"--[a-z][a-z-]*")


def output(*command):
    """Runs a command outside the checkout."""
    return subprocess.run(command, cwd="/", stdout=subprocess.PIPE, text=True, check=True).stdout


def install(prefix):
    output("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("a prefix"))


@pytest.fixture(scope="module")
def options(prefix):
    """Each command's long options, as its help lists them. A nested command is two words."""

    def commands(*words):
        text, _, listing = output(prefix / "bin/spillway", *words, "--help").partition(
            "Subcommands:"
        )
        if not listing:
            yield " ".join(words), set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", text, re.MULTILINE))
        for word in re.findall(r"^  (\S+)", listing, re.MULTILINE):
            yield from commands(*words, word)

    found = dict(commands())
    assert "--set-point" in found["run"]
    assert "--head" in found["audit verify"]
    return found


def words_after(start, options):
    return {name.removeprefix(start).split()[0] for name in options if name.startswith(start)}


def test_the_installed_program_replays_with_the_installed_settings(prefix, tmp_path):
    capture = flood_beside_quiet(seconds=1, flood_calls_per_second=1000)
    arguments = [capture.write(tmp_path / "a.scap"), "--config", prefix / SETTINGS]
    summary = Summary.parse(output(prefix / "bin/spillway", "replay", *arguments, "--summary", "-"))
    for process in capture.processes:
        assert counts(summary.program(process.name).io) == counts(process.io)
    effective = output(prefix / "bin/spillway", "check-config", prefix / SETTINGS)
    assert re.search(r"warmup: (60s|1m)\b", effective)


def test_a_plugin_builds_from_the_installed_files(prefix, tmp_path):
    source, plugin = prefix / "share/doc/spillway/examples/square_root.c", tmp_path / "plugin.so"
    output("clang-16", "-shared", "-fPIC", "-I", prefix / "include", source, "-o", plugin, "-lm")
    capture = flood_beside_quiet(seconds=2, flood_calls_per_second=1000).write(tmp_path / "a.scap")
    arguments = [capture, "--policy", plugin, "--keep", "0.5", "--summary", "-"]
    assert Summary.parse(output(prefix / "bin/spillway", "replay", *arguments)).calls.shed > 0


def test_the_unit_names_the_prefix(prefix):
    unit = (prefix / "lib/systemd/system/spillway.service").read_text()
    assert f'ExecStart="{prefix}/bin/spillway" run --host --config "{prefix / SETTINGS}"\n' in unit


def test_installing_again_keeps_the_settings(tmp_path):
    (install(tmp_path) / SETTINGS).write_text("set_point: 20m\n")
    assert (install(tmp_path) / SETTINGS).read_text() == "set_point: 20m\n"


def test_the_manual_has_every_command_and_option(prefix, options):
    manual = (prefix / "share/man/man1/spillway.1").read_text().replace("\\-", "-")
    sections = dict(section.split("\n", 1) for section in manual.split("\n.SH ")[1:])
    tags = re.compile(r"^\.TP\n\.BI? ([a-z -]*[a-z])", re.MULTILINE)
    documented = {command: {"--help"} for command in tags.findall(sections["COMMANDS"])}
    for subsection in sections["OPTIONS"].split("\n.SS ")[1:]:
        for command in subsection.splitlines()[0].split(", "):
            documented[command].update(tags.findall(subsection))
    assert documented == options


def test_bash_completes_every_command_and_option(prefix, options):
    def complete(*words):
        script = 'source "$0"; COMP_WORDS=(spillway "$@") COMP_CWORD=$#; _spillway; '
        script += 'echo "${COMPREPLY[@]}"'
        file = prefix / "share/bash-completion/completions/spillway"
        return set(output("bash", "-c", script, file, *words).split())

    assert complete("") == {*words_after("", options), "--help", "--version"}
    assert complete("audit", "") == {*words_after("audit ", options), "--help"}
    assert {command: complete(*command.split(), "--") for command in options} == options
    assert complete("run", "--shedding", "k") == {"kernel"}
    assert complete("run", "--", "ls", "--") == set()


def test_zsh_completes_every_command_and_option(prefix, options):
    def offered(*words):
        """What the function hands to zsh's completion system, which itself needs a terminal."""
        script = '_arguments() { print -l -- $@ $subcommands }; words=(spillway "$@"); '
        script += "CURRENT=$#words; complete() { source $ZSH_ARGZERO }; complete"
        file = prefix / "share/zsh/site-functions/_spillway"
        return output("zsh", "-fc", script, file, *words)

    for start in ("", "audit "):
        commands = re.findall(r"^([a-z-]+):", offered(*start.split(), ""), re.MULTILINE)
        assert set(commands) == words_after(start, options)
    assert {name: set(OPTION.findall(offered(*name.split(), ""))) for name in options} == options
