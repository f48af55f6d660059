"""The Python that precedes the code which an audit test traces."""

PRELUDE = """
import contextlib, ctypes, os, socket, threading, time
libc = ctypes.CDLL(None)
def call(number, *arguments):
    return libc.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
def flood(calls):
    for _ in range(calls):
        os.chmod(".", 0o700)
def spawn(work, *arguments):
    if (child := os.fork()) == 0:
        work(*arguments)
        os._exit(0)
    return child
"""
