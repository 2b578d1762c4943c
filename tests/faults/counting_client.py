"""Counts under a lock until it is killed, and prints each increment that it was told had happened.

usage: counting_client.py STORE | counting_client.py --mount MOUNT

One count is the contents of /numbers/text, and another the size of /numbers/size. Each file is
locked by itself. Library clients also keep a third in a shared counter, without its atomic add.
"""
import ctypes
import fcntl
import os
import sys
import time

from harness.library import Client, weft

WIDTH = 8


def think():
    """Most of the time should pass between reading a count and storing the next."""
    time.sleep(0.02)


def announce(kind, count):
    os.write(1, f"{kind} {count}\n".encode())


def count_through_library(client, kind):
    with client.open("/numbers/" + kind.replace("counter", "text"), os.O_RDWR) as file:
        weft.lock(file, weft.LOCK_EXCLUSIVE, weft.LOCK_WAIT, 0, 0)
        weft.counter_add(file, 1, 0, counter := ctypes.c_int64())
        count = 1 + (counter.value if kind == "counter" else
                     file.stat().size if kind == "size" else int(file.read(WIDTH)))
        think()
        if kind == "counter":
            weft.counter_set(file, 1, count)
        elif kind == "size":
            weft.ftruncate(file, count)
        else:
            file.write(b"%0*d" % (WIDTH, count))
        announce(kind, count)


def count_through_mount(mount, kind):
    with open(f"{mount}/numbers/{kind}", "r+b", buffering=0) as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        count = 1 + (os.fstat(file.fileno()).st_size if kind == "size" else int(file.read(WIDTH)))
        think()
        if kind == "size":
            file.truncate(count)
        else:
            os.pwrite(file.fileno(), b"%0*d" % (WIDTH, count), 0)
            os.fsync(file.fileno())
        announce(kind, count)


def keep_counting(count, place, kinds):
    while True:
        for kind in kinds:
            try:
                count(place, kind)
            except OSError as error:
                announce("error", error.errno)


if __name__ == "__main__":
    if sys.argv[1] == "--mount":
        keep_counting(count_through_mount, sys.argv[2], ["text", "size"])
    else:
        keep_counting(count_through_library, Client(sys.argv[1]), ["text", "size", "counter"])
