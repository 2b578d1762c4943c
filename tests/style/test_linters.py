"""The formatter and the linters have nothing to say about any file."""
import pytest

from harness.programs import run
from harness.tree import BUILD, SOURCE, source_files

C_FOLDERS = sorted({path.relative_to(SOURCE).parts[0] for path in source_files("*.c")})


def is_shell_script(path):
    with path.open("rb") as file:
        first_line = file.readline(80)
    return first_line.startswith((b"#!/bin/sh", b"#!/bin/bash", b"# shellcheck shell="))


def test_c_is_formatted():
    run("clang-format", "--dry-run", "--Werror", *source_files("*.[ch]"))


@pytest.mark.timeout(900)
@pytest.mark.parametrize("folder", C_FOLDERS)
def test_clang_tidy_finds_nothing(tidy_findings, folder):
    findings = "".join(tidy_findings[path] for path in source_files("*.c", folder))
    if findings:
        pytest.fail(findings, pytrace=False)


def test_shellcheck_finds_nothing():
    run("shellcheck", "--external-sources", *filter(is_shell_script, source_files("*")), cwd=SOURCE)


def test_flake8_finds_nothing():
    run("/usr/bin/python3", "-m", "flake8", *source_files("*.py"), cwd=SOURCE)


def test_mypy_finds_nothing_in_the_benchmark():
    files = [path for path in source_files("*.py", "tests/bench") if "test_" not in path.name]
    run("/usr/bin/python3", "-m", "mypy", "--cache-dir", BUILD / "mypy-cache", *files, cwd=SOURCE)
