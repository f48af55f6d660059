"""What the agent reports from the real probe, against what the workload did."""

import pytest

from harness.agent import trace
from harness.paths import WORKLOAD32
from harness.summary import counts

pytestmark = pytest.mark.live

LOADS = {
    "flood": ("flood", {"count": 500_000}),
    "threads": ("threads", {"workers": 50, "count": 4000}),
    "processes": ("processes", {"workers": 50, "count": 4000}),
    "open-storm": ("open-storm", {"count": 100_000}),
    "connect-storm": ("connect-storm", {"count": 10_000}),
    "exec-storm": ("exec-storm", {"count": 500}),
    "files": ("files", {"count": 100_000}),
    "reopened-files": ("files", {"count": 50_000, "reopen": True}),
    "simplefile": ("simplefile", {"count": 50_000}),
    "family": ("family", {"count": 100}),
}


def assert_calls_add_up(summary):
    for calls in (summary.calls, *(program.calls for program in summary.programs)):
        assert calls.offered == calls.kept + calls.shed + calls.lost
    assert summary.calls.offered == sum(program.calls.offered for program in summary.programs)


@pytest.mark.parametrize(("kind", "options"), LOADS.values(), ids=LOADS)
def test_kernel_mode_is_exact(workload, kind, options):
    load = workload(kind, "subject", **options)
    summary = trace(load.command, "--set-point", "10m")
    assert counts(summary.program("subject").io) == counts(load.truth().io)
    assert_calls_add_up(summary)


def test_kernel_mode_is_exact_for_a_32_bit_process():
    per_round = {"file": (331, 3), "net": (953, 3), "ipc": (434, 2)}
    assert counts(trace([WORKLOAD32]).program("workload32").io) == {
        (kind, direction): (100 * size, 100 * operations, 0)
        for kind, (size, operations) in per_round.items()
        for direction in ("read", "write")
    }


def test_dd_is_exact_while_most_of_it_is_shed():
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=1000000", "status=none"]
    summary = trace(command, "--set-point", "20m")
    written = summary.program("dd").io["file", "write"]
    assert (written.bytes, written.operations, written.errors) == (1_000_000, 1_000_000, 0)
    assert summary.calls.shed > summary.calls.kept > 0
    assert summary.calls.lost == 0


@pytest.mark.parametrize("mode", ["kernel", "userspace", "timeslice", "off"])
def test_a_light_load_is_unshed_and_exact_in_every_mode(workload, mode):
    load = workload("flood", "subject", count=500, rate=1000)
    summary = trace(load.command, "--shedding", mode, "--set-point", "500m")
    program, truth = summary.program("subject"), load.truth()
    assert counts(program.io) == counts(truth.io)
    assert program.io["file", "write"].seconds > 0
    assert (program.calls.shed, program.calls.lost) == (0, 0)
    # The two renames that bracket the measured phase may count as calls.
    assert truth.calls <= program.calls.kept <= truth.calls + 2
    assert_calls_add_up(summary)


# Paced, so that the rings hold it even while the agent waits for a CPU.
OVERLOAD = {"count": 200_000, "rate": 50_000, "min_size": 512, "size": 2048}


@pytest.mark.parametrize(("mode", "tolerance"), [("userspace", 0.1), ("timeslice", 0.5)])
def test_sampling_modes_rescale_what_they_shed(workload, mode, tolerance):
    load = workload("flood", "subject", **OVERLOAD)
    summary = trace(load.command, "--shedding", mode, "--set-point", "5m")
    program, true = summary.program("subject"), load.truth().io["file", "write"]
    assert program.calls.shed > 0
    assert program.io["file", "write"].bytes == pytest.approx(true.bytes, rel=tolerance)
    assert_calls_add_up(summary)


def test_off_ignores_the_set_point(workload):
    load = workload("flood", "subject", **OVERLOAD | {"count": 50_000})
    summary = trace(load.command, "--shedding", "off", "--set-point", "5m")
    assert summary.calls.shed == 0
    assert summary.calls.offered >= 50_000
