"""Reaches the TCP connections of a process that a test has started, in any namespace."""
import contextlib
import ctypes
import os
import socket

PIDFD_GETFD = 438


def _duplicate(pid, descriptor):
    pidfd = os.pidfd_open(pid)
    copy = ctypes.CDLL(None).syscall(PIDFD_GETFD, pidfd, descriptor, 0)
    os.close(pidfd)
    return copy


def connections_of(pid, port=None):
    """Yields a duplicate of each, or of each with the port at one end, and closes it afterwards."""
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(OSError, ValueError):  # it has been closed, or is not connected
            if not os.readlink(f"/proc/{pid}/fd/{name}").startswith("socket:"):
                continue
            with socket.socket(fileno=_duplicate(pid, int(name))) as connection:
                if connection.proto == socket.IPPROTO_TCP and port in (
                        None, connection.getsockname()[1], connection.getpeername()[1]):
                    yield connection
