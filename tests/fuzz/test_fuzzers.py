"""Runs each libFuzzer target under ASan and UBSan: for a fixed number of inputs, or for
WEFT_FUZZ_SECONDS. WEFT_SEED sets the choices. An input that fails is kept in the build folder.
"""
import os
import re
from pathlib import Path

import pytest

from harness.programs import build_variant
from harness.tree import BUILD

FUZZERS = sorted(path.stem for path in Path(__file__).parent.glob("*_fuzzer.c"))
SECONDS = int(os.environ.get("WEFT_FUZZ_SECONDS", 0))
RUNS = 20000

# What is too long or too particular to be found by chance.
SEEDS = {
    "settings_fuzzer": [
        b"[store]\nversion = 1\nrequired_features =\noptional_features = x\nid = " + b"5a" * 16
        + b'\ntargets = 4\ndata = "/a b" # c\nstripe_size = 1.5 MiB\nstripe_count = all\n'
        b"lease_seconds = 30\n[feature.x]\ny: z\n"],
    # A list of a plain run and of a repeat; a chain of repeats at the limit of depth.
    "datatype_fuzzer": [
        bytes([0, 0, 0, 8, 1, 100, 32, 1, 2, 2, 0, 0, 3, 20, 2]),
        bytes([0, 0, 0, 1]) + b"".join(bytes([2, 2, 0, 0, 1, 4, n]) for n in range(1, 64))],
    "reply_fuzzer": [bytes([5] + [1] * 60)],
}


@pytest.fixture(scope="module")
def fuzzing_build():
    compiler = BUILD / "clang.ini"
    compiler.write_text("[binaries]\nc = 'clang'\n")
    options = ["--native-file", compiler, "-Db_sanitize=address,undefined", "-Db_lundef=false",
               "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all"]
    return build_variant("fuzzing", options, ["fuzzers"])


@pytest.mark.timeout(400 + SECONDS)
@pytest.mark.parametrize("fuzzer", FUZZERS)
def test_no_input_breaks_the_decoder(fuzzing_build, sandbox, fuzzer):
    for number, seed in enumerate(SEEDS.get(fuzzer, [])):
        (sandbox.path / str(number)).write_bytes(seed)

    report = sandbox.run(
        fuzzing_build / "tests/fuzz" / fuzzer, sandbox.path, "-max_len=8192", "-timeout=60",
        f"-seed={os.environ.get('WEFT_SEED', 1)}", f"-artifact_prefix={BUILD}/{fuzzer}-",
        f"-max_total_time={SECONDS}" if SECONDS else f"-runs={RUNS}").stderr

    runs, edges = map(int, re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", report).groups())
    print(f"\n{fuzzer}: {runs} inputs reached {edges} edges")
    assert runs >= RUNS and edges > 100
