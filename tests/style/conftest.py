"""clang-tidy takes minutes, so it runs from the start, in the time that other tests leave idle."""
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.tree import SOURCE

TIDY = pytest.StashKey()


def pytest_collection_finish(session):
    if session.config.option.collectonly or not any(
            "tidy_findings" in item.fixturenames for item in session.items):
        return
    output = tempfile.TemporaryFile()
    process = subprocess.Popen(
        ["chrt", "--idle", "0", sys.executable, Path(__file__).with_name("tidy.py")],
        env={**os.environ, "PYTHONPATH": str(SOURCE / "tests")}, stdout=output,
        preexec_fn=os.setpgrp)
    session.config.stash[TIDY] = process, output
    session.config.add_cleanup(
        lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))


@pytest.fixture(scope="session")
def tidy_findings(pytestconfig):
    """What clang-tidy says of each C file."""
    process, output = pytestconfig.stash[TIDY]
    assert process.wait() == 0
    output.seek(0)
    return {Path(name): text for name, text in json.load(output).items()}
