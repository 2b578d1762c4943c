"""The formatter and the quick linters have nothing to say about any file."""
from harness.programs import run
from harness.tree import BUILD, SOURCE, source_files


def is_shell_script(path):
    with path.open("rb") as file:
        first_line = file.readline(80)
    return first_line.startswith((b"#!/bin/sh", b"#!/bin/bash", b"# shellcheck shell="))


def test_c_is_formatted():
    run("clang-format", "--dry-run", "--Werror", *source_files("*.[ch]"))


def test_shellcheck_finds_nothing():
    run("shellcheck", "--external-sources", *filter(is_shell_script, source_files("*")), cwd=SOURCE)


def test_flake8_finds_nothing():
    run("/usr/bin/python3", "-m", "flake8", *source_files("*.py"), cwd=SOURCE)


def test_mypy_finds_nothing_in_the_benchmark():
    files = [path for path in source_files("*.py", "tests/bench") if "test_" not in path.name]
    run("/usr/bin/python3", "-m", "mypy", "--cache-dir", BUILD / "mypy-cache", *files, cwd=SOURCE)
