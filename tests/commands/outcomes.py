"""What the tests of the commands assert again and again."""
import contextlib
import hashlib
import os
import signal
import stat
import subprocess

import psutil

from harness.waiting import wait_until


def refusal(runner, *command, status=1, **options):
    """Runs a command that must fail, through a sandbox or a host, and returns what it said."""
    result = runner.run(*command, check=False, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr


def assert_nothing_is_left(sandbox):
    assert sandbox.mounts() == []
    wait_until(lambda: sandbox.processes() == [], "the last processes to exit", timeout=5)


@contextlib.contextmanager
def recovering_slowly(folders):
    """Within the block, the daemons of these targets' folders wait as they open their databases."""
    files = [folder / "metadata/CURRENT" for folder in folders]
    for file in files:
        file.rename(file.with_name("away"))
        os.mkfifo(file)
        file.chmod(0o666)
    yield
    for file in files:
        file.with_name("away").replace(file)


@contextlib.contextmanager
def open_for_writing(runner, file):
    """Yields a function that writes. The file is another process's, as our children would flush."""
    with runner.start("dd", f"of={file}", "bs=1k", "status=none", stdin=subprocess.PIPE) as writer:
        def written():
            return psutil.Process(writer.pid).io_counters().write_chars

        def write(text):
            expected = written() + len(text)
            print(text, end="", file=writer.stdin, flush=True)
            wait_until(lambda: written() >= expected, "the write to return")

        try:
            yield write
        finally:
            writer.kill()


def killed_at(sandbox, call, count, *command):
    """Kills a command as it makes a system call for the count-th time. False if it ends first."""
    status = sandbox.run("strace", "-e", f"trace={call}", "-e",
                         f"inject={call}:signal=KILL:when={count}", *command, check=False)
    assert status.returncode in (0, -signal.SIGKILL), status.stderr
    return status.returncode != 0


def starting_daemon(sandbox, target):
    """Waits for a target's daemon to run, though it may not serve yet."""
    def find():
        with contextlib.suppress(psutil.Error):
            return [each for each in sandbox.processes() if f"--serve={target}" in each.cmdline()]

    return wait_until(find, f"the daemon of target {target} to run")[0]


def snapshot(root):
    """All that a copy must keep of a tree, with hard links as the first of their names."""
    found, first_names = {}, {}
    for path in [root, *sorted(root.rglob("*"))]:
        name, facts = str(path.relative_to(root)), path.lstat()
        content = facts.st_rdev
        if stat.S_ISREG(facts.st_mode):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
        elif stat.S_ISLNK(facts.st_mode):
            content = os.readlink(path)
        found[name] = (facts.st_mode, facts.st_uid, facts.st_gid, facts.st_mtime_ns, content,
                       first_names.setdefault(facts.st_ino, name))
    return found
