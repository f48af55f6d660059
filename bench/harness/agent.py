"""Runs the agent, always scoped to processes that the caller started."""

import re
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness.metrics import Metrics, fetch
from harness.paths import SPILLWAY
from harness.process import PATIENCE_SECONDS, Argument, Process, wait_for_exit, wait_until
from harness.summary import Summary


class AgentError(RuntimeError):
    pass


class Agent(Process):
    """`spillway run`, on a command or on a process's id, serving metrics on a free port."""

    def __init__(
        self,
        scope: Sequence[Argument] | int,
        *options: Argument,
        env: Mapping[str, str] | None = None,
    ) -> None:
        target: list[Argument] = ["--pid", str(scope)] if isinstance(scope, int) else ["--", *scope]
        outputs = ["--listen", "127.0.0.1:0", "--summary", "summary.json"]
        super().__init__([SPILLWAY, "run", *outputs, *options, *target], env)

    def wait_for_log(self, pattern: str, occurrence: int = 1) -> re.Match[str]:
        def find() -> re.Match[str] | None:
            status = self.status  # before the log, which is complete once the agent has ended
            matches = list(re.finditer(pattern, self.stderr))
            if len(matches) >= occurrence:
                return matches[occurrence - 1]
            if status is not None:
                raise AgentError(f"the agent exited with {status}:\n{self.stderr}")
            return None

        return wait_until(find, f"the agent to log {pattern!r}")

    def wait_until_tracing(self) -> None:
        self.wait_for_log(r"(?s)serving metrics on .*\btracing ")

    def wait_for_command(self, timeout: float = PATIENCE_SECONDS) -> None:
        """Returns when the traced command ends, which is before the agent does."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        command = wait_until(lambda: children.read_text().split(), "the command to start")[0]
        wait_for_exit(int(command), timeout)

    @property
    def address(self) -> str:
        return self.wait_for_log(r"serving metrics on http://(\S+)/metrics")[1]

    def scrape(self) -> Metrics:
        return Metrics(fetch(f"http://{self.address}/metrics"))

    def scrape_when(self, holds: Callable[[Metrics], object], what: str) -> Metrics:
        """Metrics lag by up to a second, so this scrapes until they show `what`."""
        self.wait_until_tracing()
        return wait_until(lambda: scrape if holds(scrape := self.scrape()) else None, what)

    def summary(self) -> Summary:
        return Summary.parse((self.directory / "summary.json").read_text())

    def finish(self, timeout: float = PATIENCE_SECONDS) -> Summary:
        """Closes the command's standard input and waits for a clean exit."""
        if (status := self.wait(timeout)) != 0:
            raise AgentError(f"the agent exited with {status}:\n{self.stderr}")
        if "libsinsp skipped an event" in self.stderr:
            raise AgentError(f"the probe and libsinsp disagree:\n{self.stderr}")
        return self.summary()

    def stop(self) -> Summary:
        self.send_signal(signal.SIGTERM)
        return self.finish()


def trace(command: Sequence[Argument], *options: Argument) -> Summary:
    with Agent(command, *options) as agent:
        return agent.finish()


def replay(capture: Path, *options: Argument) -> Summary:
    with Process([SPILLWAY, "replay", capture, "--summary", "-", *options]) as agent:
        if (status := agent.wait()) != 0:
            raise AgentError(f"replay exited with {status}:\n{agent.stderr}")
        return Summary.parse(agent.stdout)


def why_no_bpf() -> str | None:
    """What this machine lacks for live capture, if anything. Any other failure is raised."""
    if not Path("/sys/kernel/btf/vmlinux").exists():
        return "the kernel has no BTF (/sys/kernel/btf/vmlinux)"
    with Agent(["true"]) as agent:
        if agent.wait() == 1:
            for line in agent.stderr.splitlines():
                if "CAP_BPF" in line:
                    return line
        agent.finish()
    return None
