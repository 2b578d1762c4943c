"""What is installed for programmers: the shared object, the header, the manual and the example."""
import re

import pytest

from harness.library import PROTOTYPES, weft
from harness.programs import compile_program, libweft_flags, run
from harness.tree import PREFIX, SOURCE

LIBRARY = PREFIX / "lib/libweft.so"


def test_the_library_exports_the_headers_functions_and_nothing_else():
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).stdout

    assert sorted(symbols.split()) == sorted(PROTOTYPES)


def test_the_library_has_a_soname_and_needs_neither_mpi_nor_fuse():
    assert "soname: [libweft.so.1]" in run("readelf", "--dynamic", LIBRARY).stdout
    assert not re.search("libmpi|libfuse|librocksdb", run("ldd", LIBRARY).stdout)


def test_the_library_and_pkg_config_give_the_same_version():
    assert weft.version() == run("pkg-config", "--modversion", "weft").stdout.strip()


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(language, standard):
    flags = run("pkg-config", "--cflags", "weft").stdout.split()
    run("cc", "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
        "-fsyntax-only", *flags, "-", input="#include <weft.h>\n")


def test_every_function_has_a_manual_page_with_its_prototype():
    def squeezed(text):
        return re.sub(r"\s+", "", text)

    for name, (result, parameters) in PROTOTYPES.items():
        page = (PREFIX / f"share/man/man3/{name}.3").read_text()
        assert squeezed(f"{result}{name}({','.join(parameters)});") in squeezed(page), name


def test_the_strided_example_runs_on_the_datatype_path(cluster, directory):
    example = compile_program("docs/examples/strided.c", *libweft_flags())

    with cluster.counting() as counts:
        result = cluster.run(example, cluster.store, cluster.inside(directory / "array"))

    assert "verified" in result.stdout
    assert counts["datatype_requests"] > 0 and counts["list_requests"] == 0


def test_the_program_in_the_library_guide_runs(cluster, directory, tmp_path):
    guide = (SOURCE / "docs/library.md").read_text()
    run("cc", "-Wall", "-Werror", "-x", "c", "-", "-o", tmp_path / "hello", *libweft_flags(),
        input=re.search(r"```c\n(.*?)```", guide, re.S)[1])

    cluster.run(tmp_path / "hello", cluster.store, cluster.inside(directory / "greeting"))

    assert (directory / "greeting").read_text() == "hello\n"
