"""Floods protected calls until the file `stop` exists, and prints its id and their number."""

import argparse
import os
import signal
from pathlib import Path

BATCH = 500
STOP = Path("stop")


def flood(calls: int) -> None:
    for _ in range(calls):
        os.chmod("flooded", 0o600)  # noqa: PTH101 (a Path is slower)


def in_child(calls: int) -> None:
    """Through a second fork, as a flooder might that hopes to be nobody's child."""
    if (child := os.fork()) == 0:
        if (grandchild := os.fork()) == 0:
            flood(calls)
        else:
            os.waitpid(grandchild, 0)
        os._exit(0)
    os.waitpid(child, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spawn", action="store_true", help="in a new process for every batch")
    batch = in_child if parser.parse_args().spawn else flood
    signal.alarm(120)
    calls = 0
    while not STOP.exists():
        batch(BATCH)
        calls += BATCH
    os.write(1, b"%d %d\n" % (os.getpid(), calls))  # at once, as floods share their output


if __name__ == "__main__":
    main()
