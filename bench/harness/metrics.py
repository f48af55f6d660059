"""Prometheus's text format, as far as the agent writes it."""

import re
import urllib.request
from dataclasses import dataclass

_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(r"\\(.)")

# Everything here is on loopback, which a proxy from the environment could not reach.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url: str) -> str:
    with _OPENER.open(url, timeout=30) as response:
        body: bytes = response.read()
    return body.decode()


@dataclass(frozen=True)
class Sample:
    name: str
    labels: dict[str, str]
    value: float


def _parse_sample(line: str) -> Sample:
    match = _SAMPLE.match(line)
    if not match:
        raise ValueError(f"not a Prometheus sample: {line!r}")
    labels = {
        key: _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], value)
        for key, value in _LABEL.findall(match[2] or "")
    }
    return Sample(match[1], labels, float(match[3]))


class Metrics:
    """One scrape."""

    def __init__(self, text: str) -> None:
        self.text = text
        lines = (line for line in text.split("\n") if line and not line.startswith("#"))
        self.samples = [_parse_sample(line) for line in lines]

    def select(self, name: str, **labels: str) -> list[Sample]:
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def total(self, name: str, **labels: str) -> float:
        """The sum over the matching series: 0 if there is none."""
        return sum(sample.value for sample in self.select(name, **labels))
