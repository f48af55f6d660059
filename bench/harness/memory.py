"""The agent's memory, read from outside it."""

import mmap
import re
from pathlib import Path

_MAPPING = re.compile(r"^(\w+)-(\w+) (\S+) ([^\n]*)$.*?^Rss: +(\d+) kB", re.MULTILINE | re.DOTALL)


def _is_ring(size: int, permissions: str, source: str) -> bool:
    """A reader maps a BPF ring as the producer's page and then the data, a power of two, twice."""
    data = size - mmap.PAGESIZE
    return source.endswith("bpf-map") and permissions == "r--s" and data.bit_count() == 1


def resident_bytes_without_rings(pid: int) -> int:
    """Other BPF maps that the agent has mapped, such as the ledger, do count."""
    mappings = _MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text())
    return sum(
        int(kibibytes) * 1024
        for start, end, permissions, source, kibibytes in mappings
        if not _is_ring(int(end, 16) - int(start, 16), permissions, source)
    )
