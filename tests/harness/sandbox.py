"""A scratch folder that owns the processes started through it and the mounts made beneath it."""
import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import psutil

from harness import programs
from harness.waiting import wait_until

# Descendants inherit this variable, so they are known as ours even after they have detached.
OWNER_VARIABLE = "TEST_SANDBOX"


def mount_points():
    """Every mount point, oldest first. Touches none of them, so a stuck one does no harm."""
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    return [Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda octal: bytes([int(octal[1], 8)]),
                                    line.split(b" ")[4]))) for line in lines]


class Sandbox:
    living = []

    def __init__(self):
        self.path = Path(tempfile.mkdtemp(prefix="weft-test-")).resolve()
        self.path.chmod(0o755)
        self.env = {OWNER_VARIABLE: str(self.path)}
        Sandbox.living.append(self)

    def run(self, *command, env=None, **options):
        """programs.run(), in this folder unless cwd says otherwise."""
        return programs.run(*command, **self._options(env, options))

    def start(self, *command, env=None, **options):
        """programs.start(), likewise."""
        return programs.start(*command, **self._options(env, options))

    def _options(self, env, options):
        return {"cwd": self.path, "env": {**self.env, **(env or {})}, **options}

    def processes(self):
        """The living processes that were started here, and their descendants."""
        return [process for process in psutil.process_iter() if self._owns(process)]

    def _owns(self, process):
        try:
            return process.environ().get(OWNER_VARIABLE) == str(self.path)
        except (psutil.Error, OSError):
            return False

    def mounts(self):
        return [point for point in mount_points() if point.is_relative_to(self.path)]

    def kill_processes(self):
        """Also frees whoever is stuck on one of our mounts, as its connection breaks."""
        def none_left():
            processes = self.processes()
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            return not processes

        wait_until(none_left, "killed processes to end")

    def close(self):
        self.kill_processes()
        for point in reversed(self.mounts()):
            programs.run("umount", "--lazy", "--no-canonicalize", point, check=False)
        Sandbox.living.remove(self)
        assert self.mounts() == []
        shutil.rmtree(self.path)
