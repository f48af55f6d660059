"""The other tests take the workload's word as the truth, so it is checked here, with no agent."""

from pathlib import Path

import pytest

from harness.process import Process
from harness.summary import counts


@pytest.mark.parametrize("kind", ["flood", "threads", "processes", "exec-storm", "simplefile"])
def test_written_bytes_agree_with_the_kernels_accounting(workload, tmp_path, kind):
    load = workload(kind, "subject", count=200)
    with Process(load.command) as process:
        assert process.wait() == 0, process.stderr
        lines = Path(f"/proc/{process.pid}/io").read_text().splitlines()
    written = int(dict(line.split(": ") for line in lines)["wchar"])
    report = (tmp_path / "subject.json").stat().st_size
    assert load.truth().io["file", "write"].bytes == written - report > 0


def test_family_has_known_totals(workload):
    load = workload("family", "family", count=1)
    with Process(load.command) as process:
        assert process.wait() == 0, process.stderr
    file, stream, socket = 101 + 103 + 107 + 109 + 113, 211 + 223, 307 + 311 + 3 * 313
    assert counts(load.truth().io) == {
        ("file", "read"): (file + 151 + 157, 9, 1),
        ("file", "write"): (file + 151 + 157, 8, 1),
        ("net", "read"): (2 * (stream + socket) + 151, 12, 1),
        ("net", "write"): (2 * (stream + socket) + 151, 11, 0),
        ("ipc", "read"): (3 * stream + 2 * socket + 151, 13, 0),
        ("ipc", "write"): (3 * stream + 2 * socket + 151, 14, 1),
        ("other", "read"): (8, 1, 0),
        ("other", "write"): (8, 1, 0),
    }


def test_a_seed_fixes_the_reads_whether_or_not_files_are_reopened(workload):
    def bytes_per_file(**options):
        load = workload("files", "files", count=20_000, **options)
        with Process(load.command) as process:
            assert process.wait() == 0, process.stderr
        return {key: io.bytes for key, io in load.truth().files.items() if io.bytes}

    kept_open = bytes_per_file(seed=7)
    assert len(kept_open) == 20
    assert max(kept_open.values()) > 100 * min(kept_open.values())
    assert kept_open == bytes_per_file(seed=7, reopen=True) != bytes_per_file(seed=8)
