"""System calls that Python lacks, and ways to make calls at once or as another process."""
import contextlib
import ctypes
import errno
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

KIB = 1 << 10
MIB = 1 << 20
PAGE = 4096
NOREPLACE, EXCHANGE = 1, 2
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 1, 2, 16
AT_FDCWD = -100

libc = ctypes.CDLL(None, use_errno=True)


def _check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def rename2(source, destination, flags):
    _check(libc.renameat2(AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(destination), flags))


def fallocate(descriptor, mode, offset, count):
    _check(libc.fallocate64(descriptor, mode, ctypes.c_int64(offset), ctypes.c_int64(count)))


@contextlib.contextmanager
def opened(path, flags=os.O_RDWR | os.O_CREAT):
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def outcome(function, *arguments):
    """What the function returns, or the name of its errno."""
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def at_once(function, arguments):
    """Calls the function with each argument on a thread of its own, and returns the results."""
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(function, arguments))


class Child:
    """A process for a `with` block. It runs a generator function, up to one `yield` a step."""

    def __init__(self, function, *arguments):
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(theirs, function(*arguments)))
        self._process.start()
        theirs.close()
        self.pid = self._process.pid

    @staticmethod
    def _serve(pipe, steps):
        while pipe.recv():
            pipe.send(outcome(next, steps))

    def begin_step(self):
        self._pipe.send(True)

    def has_result(self):
        return self._pipe.poll()

    def result(self):
        """What the step yielded, or the name of the errno that ended the function."""
        return self._pipe.recv()

    def step(self):
        self.begin_step()
        return self.result()

    def kill(self):
        self._process.kill()
        self._process.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._pipe.close()


def as_user(uid, function, *arguments, groups=()):
    """outcome(), for a user whose own group has the same number."""
    def steps():
        os.setgroups(groups)
        os.setgid(uid)
        os.setuid(uid)
        yield function(*arguments)

    with Child(steps) as child:
        return child.step()
