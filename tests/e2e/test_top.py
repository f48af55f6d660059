"""`spillway top` in a real terminal."""

import re
import shlex
import subprocess

import pytest

from harness.agent import Agent
from harness.paths import SPILLWAY
from harness.process import Process, wait_until


class Tmux:
    """A shell in an 80 by 24 terminal, on a tmux server of its own."""

    def __init__(self, socket):
        self._socket = socket
        shell = "env -i LANG=C.UTF-8 TERM=screen PATH=/usr/bin:/bin sh"
        self.run("new-session", "-d", "-x", "80", "-y", "24", shell)

    def run(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *words]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def wait_for(self, pattern):
        def screen():
            return re.search(pattern, self.run("capture-pane", "-p", "-J"), re.MULTILINE)

        wait_until(screen, f"the terminal to show {pattern!r}")

    def has_colour(self):
        return bool(re.search(r"\x1b\[3[1-6]m", self.run("capture-pane", "-p", "-e")))


@pytest.fixture
def tmux(tmp_path):
    terminal = Tmux(tmp_path / "tmux")
    yield terminal
    terminal.run("kill-server")


@pytest.mark.live
def test_top_shows_a_flood_and_restores_the_terminal_however_it_ends(tmux, workload, tmp_path):
    address = f"unix:{tmp_path}/agent.sock"
    top = shlex.join([str(SPILLWAY), "top", "--connect", address])
    flood = workload("flood", "flood\x1b[2J", seconds=120)

    def start(variables=""):
        restored = '[ "$(stty -g)" = "$before" ] && echo "restored $status"'
        script = f"clear; before=$(stty -g); {variables} {top}; status=$?; {restored}"
        tmux.run("send-keys", script, "Enter")
        tmux.wait_for(r"set-point 20m")

    def ends_with(status):
        tmux.wait_for(rf"^restored {status}")
        assert tmux.run("display-message", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"

    with Agent(flood.command, "--grpc", address, "--set-point", "20m") as agent:
        agent.wait_until_tracing()
        start()
        tmux.wait_for(r"^flood\\x1b\[2J .* >?\d+\.\d% +0 B +[\d.]+ [KMG]iB")
        assert tmux.has_colour()
        tmux.run("send-keys", "3")
        tmux.wait_for(r"^/dev/null +flood\S+ +write")
        tmux.run("resize-window", "-x", "3", "-y", "2")
        tmux.run("resize-window", "-x", "120", "-y", "30")
        tmux.wait_for(r"CONTAINER .* SAMPLES/s")
        tmux.run("send-keys", "q")
        ends_with(0)

        start("NO_COLOR=1 LANG=C")
        assert not tmux.has_colour()
        assert tmux.run("capture-pane", "-p").isascii()
        tmux.run("send-keys", "C-c")
        ends_with(0)

        start()
    ends_with(1)
    tmux.wait_for("went away")


def test_top_refuses_what_is_not_a_terminal(tmp_path):
    with Process([SPILLWAY, "top", "--connect", f"unix:{tmp_path}/agent.sock"]) as top:
        assert top.wait() == 1
        assert "needs a terminal" in top.stderr
        assert top.stdout == ""
