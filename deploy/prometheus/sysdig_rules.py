#!/usr/bin/env python3
"""Prints rules/sysdig.yaml, the recording rules for the series that Sysdig's backend offers.

Sysdig's byte and count series are deltas per 10 s, to be added up with sum_over_time. rate() times
ten would extrapolate, and miscount short jobs. So each counter is first recorded as a ramp, which
climbs from one scraped value to the next over the following scrape interval:

    ramp(t) = x[k] - max(0, (x[k] - x[k-1]) * (1 - (t - t[k]) / (t[k] - t[k-1])))

A delta is the difference between two successive records of the ramp. The deltas are even under a
steady load, and their sum telescopes to the counter's increase, whatever the scrape interval.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

Rule = tuple[str, str]  # the recorded name, and its expression

# Prometheus's own default for how far back a sample is looked for.
LOOKBACK = "5m"
AGENT = "job, instance"
HOST_LABELS = {"host_hostname": "hostname", "kube_cluster_name": "cluster"}
CONTAINER_LABELS = {
    "container_name": "name",
    "container_image": "image",
    "kube_namespace_name": "namespace",
    "kube_pod_name": "pod",
}
# Naming what goes, not what stays, lets a target's own labels through, agent_tag_* among them.
DROPPED = "kind, direction, program, workload, namespace, pod, container"


@dataclass(frozen=True)
class Scope:
    name: str
    io_bytes: str
    io_errors: str

    def metric(self, suffix: str) -> str:
        return f"spillway_{self.name}_{suffix}"


HOST = Scope("host", "spillway_host_io_bytes_total", "spillway_host_io_errors_total")
CONTAINER = Scope("container", "spillway_container_io_bytes_total", "spillway_io_errors_total")
PROGRAM = Scope("program", "spillway_io_bytes_total", "spillway_io_errors_total")


def indent(text: str, spaces: int = 2) -> str:
    return textwrap.indent(text, " " * spaces)


def relabel(expression: str, sources: dict[str, str]) -> str:
    for label, source in sources.items():
        expression = (
            f'label_replace(\n{indent(expression)},\n  "{label}", "$1", "{source}", "(.*)")'
        )
    return expression


def label_rules() -> Iterator[Rule]:
    """Series of value 1 that carry Sysdig's labels, for the other rules to join."""
    host, container = ", ".join(HOST_LABELS), ", ".join(CONTAINER_LABELS)
    hosts = relabel("spillway_host_info", HOST_LABELS)
    yield "spillway:host:labels", f"group by ({AGENT}, {host}) (\n{indent(hosts)}\n)"

    # The second term keeps programs that are in no container, or in one that has no series.
    key = f"{AGENT}, container_id"
    containers = relabel("spillway_container_info", CONTAINER_LABELS)
    programs = "spillway_calls_total or spillway_program_processes"
    rows = (
        f"group by ({key}, {container}) (\n{indent(containers)}\n)\n"
        f"or on ({key}) group by ({key}) ({programs})"
    )
    yield (
        "spillway:container:labels",
        f"(\n{indent(rows)}\n)\n* on ({AGENT}) group_left ({host}) spillway:host:labels",
    )


def ramp_name(counter: str) -> str:
    return f"spillway:{counter.removeprefix('spillway_').removesuffix('_total')}:ramp"


def ramp_rule(counter: str, selector: str = "") -> Rule:
    x = counter + selector
    return (
        ramp_name(counter),
        f"{x} - clamp_min(\n"
        f"  idelta({x}[{LOOKBACK}])\n"
        f"  - irate({x}[{LOOKBACK}])\n"
        f"    * (time() - timestamp({x})),\n"
        "  0)\n"
        f"or {x}",
    )


def delta(counter: str, selector: str = "") -> str:
    """A ramp that fell was reset, and counts from 0. Its first record is only a baseline."""
    ramp = ramp_name(counter) + selector
    step = f"idelta({ramp}[{LOOKBACK}])"
    return f"({step} >= 0\n  and {ramp})\nor ({ramp}\n  and {step})"


def with_sysdig_labels(scope: Scope, expression: str) -> str:
    if scope is PROGRAM:
        expression = relabel(expression, {"program_name": "program"})
    total = f"sum without ({DROPPED}) (\n{indent(expression)}\n)"
    if scope is HOST:
        return f"{total}\n* on ({AGENT}) group_left ({', '.join(HOST_LABELS)}) spillway:host:labels"
    labels = ", ".join(HOST_LABELS | CONTAINER_LABELS)
    join = f"* on ({AGENT}, container_id)\n  group_left ({labels})\n  spillway:container:labels"
    return f"{total}\n{join}"


def measures(scope: Scope) -> Iterator[Rule]:
    for kind in ("file", "net"):
        for way, direction in (("in", ',direction="read"'), ("out", ',direction="write"')):
            yield f"{kind}_{way}_bytes", delta(scope.io_bytes, f'{{kind="{kind}"{direction}}}')
        yield f"{kind}_total_bytes", delta(scope.io_bytes, f'{{kind="{kind}"}}')

    yield "file_open_count", delta(scope.metric("opens_total"))
    io_errors = delta(scope.io_errors, '{container_id!=""}' if scope is CONTAINER else "")
    yield "file_error_total_count", f"{io_errors}\nor {delta(scope.metric('open_errors_total'))}"

    # irate serves the scrape intervals that leave fewer than two samples in 30 s.
    cpu = scope.metric("cpu_seconds_total")
    yield "cpu_cores_used", f"(rate({cpu}[30s])\n  or irate({cpu}[{LOOKBACK}]))\nand {cpu}"
    yield "memory_used_bytes", scope.metric("resident_memory_bytes")
    yield "proc_count", scope.metric("processes")
    yield "thread_count", scope.metric("threads")


def rules() -> Iterator[Rule]:
    """In the order of evaluation: each rule reads only what those above it have recorded."""
    yield from label_rules()
    for errors in (HOST.io_errors, PROGRAM.io_errors):
        yield ramp_rule(errors, '{kind="file"}')
    for scope in (HOST, CONTAINER, PROGRAM):
        yield ramp_rule(scope.io_bytes, '{kind=~"file|net"}')
        yield ramp_rule(scope.metric("opens_total"))
        yield ramp_rule(scope.metric("open_errors_total"))
        prefix = f"sysdig_{scope.name}"
        for name, expression in measures(scope):
            yield f"{prefix}_{name}", with_sysdig_labels(scope, expression)
        yield (
            f"{prefix}_cpu_used_percent",
            f"100 * {prefix}_cpu_cores_used / on ({AGENT}) group_left () spillway_host_cpus",
        )


def main() -> None:
    print("# Written by deploy/prometheus/sysdig_rules.py, which explains the method.")
    print("groups:\n  - name: spillway-sysdig-names")
    print("    # The deltas are per evaluation, so this must stay 10s.")
    print("    interval: 10s\n    rules:")
    for name, expression in rules():
        print(f"      - record: {name}\n        expr: |\n{indent(expression, 10)}")


if __name__ == "__main__":
    main()
