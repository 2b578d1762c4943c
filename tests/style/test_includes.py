"""Includes and calls run one way. docs/design.md says what each folder is for."""
import graphlib
import json
import re
from pathlib import Path

from harness.programs import run
from harness.tree import BUILD, SOURCE, source_files

CONTAINERS = "layout/containers"
SHARED = [CONTAINERS, "layout", "layout/datatype", "layout/wire", "common/base", "common/net",
          "common/process", "common/store", "common/register"]
INTERFACE = "client_lib/include"
LIBRARY = ["client_lib", "client_lib/net", "client_lib/inodes", "client_lib/io",
           "client_lib/files", "client_lib/api"]
SERVER = ["server/runtime", "server/loop", "server/db", "server/net", "server/shipping",
          "server/sessions", "server/load", "server/objects", "server/metadata", "server/changes",
          "server/check", "server/copies", "server", "server/launch"]
TOOLS = ["tools/support", "tools/cp", "tools/stage_out", "tools/copier", "tools/launch",
         "tools/resize", "tools/run", "tools/doctor", "tools/fsck", "tools/destroy",
         "tools/layout", "tools/mkfs", "tools/status", "tools/top", "tools/weft"]
DRIVER = "client_lib/mpiio"

# A folder may include from itself, and from those before it in one of these orders.
ORDERS = [
    SHARED + SERVER,
    SHARED + [INTERFACE] + LIBRARY,
    SHARED + [INTERFACE, "fuse"],
    SHARED + [INTERFACE] + TOOLS,
    [CONTAINERS, INTERFACE, f"{DRIVER}/engine", f"{DRIVER}/component"],
    [CONTAINERS, INTERFACE, f"{DRIVER}/engine", f"{DRIVER}/preload", f"{DRIVER}/front"],
]

PRODUCT = source_files("*.[ch]", "layout", "common", "client_lib", "server", "fuse", "tools")


def folder_of(path):
    """The driver's engine counts as one folder."""
    folder = str(path.parent.relative_to(SOURCE))
    return f"{DRIVER}/engine" if folder.startswith(f"{DRIVER}/engine/") else folder


def headers_of(path):
    """The headers of this project that a file includes."""
    names = re.findall(r'^#include ["<](.+?)[">]', path.read_text(), re.M)
    roots = SOURCE, SOURCE / INTERFACE, SOURCE / DRIVER, path.parent
    return {place.resolve() for name in names for root in roots if (place := root / name).is_file()}


def may_include(path, header):
    user, used = folder_of(path), folder_of(header)
    return any(user in order and used in order[:order.index(user) + 1] for order in ORDERS)


def test_the_orders_name_every_folder():
    assert {folder for order in ORDERS for folder in order} == set(map(folder_of, PRODUCT))


def test_no_include_goes_against_the_order_of_the_folders():
    against = [f"{path.relative_to(SOURCE)} includes {header.relative_to(SOURCE)}"
               for path in PRODUCT for header in sorted(headers_of(path))
               if not may_include(path, header)]

    assert against == []


def test_nothing_includes_uthash_which_conda_forge_lacks():
    """layout/containers has lists and a hash table."""
    assert [path for path in PRODUCT if re.search(r"<ut(hash|list|array)", path.read_text())] == []


def test_the_library_has_two_interfaces_and_the_driver_uses_only_the_public_one():
    assert sorted(path.name for path in (SOURCE / INTERFACE).iterdir()) == [
        "weft.h", "weft_internal.h"]
    assert [path for path in source_files("*.[ch]", DRIVER)
            if SOURCE / INTERFACE / "weft_internal.h" in headers_of(path)] == []


def test_no_files_of_a_folder_call_each_other_in_a_circle():
    def symbols(kind):
        found = {output: set() for output in entries.values()}
        for line in run("nm", "-gAP", kind, *found, cwd=BUILD).stdout.splitlines():
            output, name = line.split()[:2]
            found[output.removesuffix(":")].add(name)
        return {path: found[output] for path, output in entries.items()}

    entries = {(BUILD / entry["file"]).resolve(): entry["output"]
               for entry in json.loads(Path(BUILD, "compile_commands.json").read_text())
               if not entry["output"].startswith("tests/")}
    defined, used = symbols("--defined-only"), symbols("--undefined-only")
    calls = {path: {other for other in entries
                    if used[path] & defined[other] and other.parent == path.parent}
             for path in entries}

    assert sum(map(len, calls.values())) > len(calls) // 2
    graphlib.TopologicalSorter(calls).prepare()  # names a circle, if there is one
