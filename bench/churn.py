"""Starts short-lived processes at a steady rate. Each takes a name and writes it into a pipe."""

import argparse
import ctypes
import os
import time

PR_SET_NAME = 15


def name_of(process: int, names: int) -> bytes:
    return b"job-%d" % (process % names)


def churn(processes: int, names: int, seconds: float) -> None:
    prctl = ctypes.CDLL(None).prctl
    reader, writer = os.pipe()
    began = time.monotonic()
    for process in range(processes):
        time.sleep(max(0.0, began + seconds * process / processes - time.monotonic()))
        name = name_of(process, names)
        if (child := os.fork()) == 0:
            prctl(PR_SET_NAME, name)
            os.write(writer, name)
            os._exit(0)
        os.read(reader, len(name))
        os.waitpid(child, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("processes", type=int)
    parser.add_argument("names", type=int)
    parser.add_argument("seconds", type=float)
    churn(**vars(parser.parse_args()))
