"""Runs each cmocka program of this folder, plain and under the sanitizers."""
from pathlib import Path

import pytest

from harness.programs import build_variant, run
from harness.tree import BUILD

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("*_test.c"))


@pytest.fixture(scope="module")
def sanitized_build():
    return build_variant("sanitized", ["-Db_sanitize=address,undefined"], ["unit-tests"])


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit_tests_pass(program):
    assert "PASSED" in run(BUILD / "tests/unit" / program).stderr


@pytest.mark.timeout(400)
@pytest.mark.parametrize("program", PROGRAMS)
def test_unit_tests_pass_under_asan_and_ubsan(program, sanitized_build):
    options = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
    assert "PASSED" in run(sanitized_build / "tests/unit" / program, env=options).stderr
