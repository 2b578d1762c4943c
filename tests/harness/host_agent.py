"""Stands in for ssh and for a scheduler's step daemon on the hosts of hosts.py.

`host_agent.py serve SOCKET MANNER` runs on each host. `host_agent.py HOST COMMAND...` has the
server at agents/HOST, beside this program, run a shell command. In the manner "scheduler",
everything that the command started is killed when it ends or its caller goes away, detached or
not. In the manner "ssh", nothing is.
"""
import contextlib
import ctypes
import os
import select
import signal
import socket
import sys

PR_SET_CHILD_SUBREAPER = 36
COMMAND_BYTES_MAX = 1 << 17


def kill_descendants():
    """Orphans become our children, so killing children until none is left reaches them all."""
    with contextlib.suppress(ChildProcessError):
        while True:
            for pid in filter(str.isdigit, os.listdir("/proc")):
                with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
                    if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(pid), signal.SIGKILL)
            os.wait()


def run_step(connection, manner):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command, streams, _, _ = socket.recv_fds(connection, COMMAND_BYTES_MAX, 3)
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    shell = os.posix_spawn("/bin/sh", ["sh", "-c", command], os.environ, file_actions=actions,
                           setsid=True)
    ended = os.pidfd_open(shell)
    has_ended = ended in select.select([ended, connection], [], [])[0]
    status = os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1]) if has_ended else 0
    if manner == "scheduler":
        kill_descendants()
    with contextlib.suppress(BrokenPipeError):
        connection.send(bytes([status % 256]))


def serve(path, manner):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(path)
    listener.listen(64)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                run_step(connection, manner)
                os._exit(0)


def call(host, *words):
    folder = os.path.join(os.path.dirname(__file__), "agents")
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if connection.connect_ex(f"{folder}/{host}") != 0:
        print(f"agent: no route to {host}", file=sys.stderr)
        return 255
    socket.send_fds(connection, [os.fsencode(" ".join(words))], [0, 1, 2])
    return (connection.recv(1) or b"\xff")[0]


if __name__ == "__main__":
    sys.exit(serve(*sys.argv[2:]) if sys.argv[1] == "serve" else call(*sys.argv[1:]))
