"""Includes run one way between folders. docs/design.md says what each folder is for."""
import re

from harness.tree import SOURCE, source_files

SHARED = ["layout", "layout/datatype", "layout/wire", "common/base", "common/net", "common/process",
          "common/store"]
LIBRARY = ["client_lib", "client_lib/net", "client_lib/inodes", "client_lib/io",
           "client_lib/files", "client_lib/api"]
SERVER = ["server/runtime", "server/loop", "server/db", "server/net", "server/sessions",
          "server/objects", "server/metadata", "server/changes", "server/check", "server",
          "server/launch"]
TOOLS = ["tools/support", "tools/launch", "tools/cp", "tools/run", "tools/doctor", "tools/fsck",
         "tools/layout", "tools/mkfs", "tools/status", "tools/weft"]
DRIVER = "client_lib/mpiio"

# A folder may include from itself, and from those before it in one of these orders.
ORDERS = [
    SHARED + SERVER,
    SHARED + LIBRARY + ["fuse"],
    SHARED + LIBRARY + TOOLS,
    ["client_lib/include", f"{DRIVER}/engine", f"{DRIVER}/openmpi"],
]

# It embeds the state of each part of the library, so it includes from above.
CLIENT_HEADER = SOURCE / "client_lib/client.h"

PRODUCT = source_files("*.[ch]", "layout", "common", "client_lib", "server", "fuse", "tools")


def folder_of(path):
    """The driver's engine counts as one folder."""
    folder = str(path.parent.relative_to(SOURCE))
    return f"{DRIVER}/engine" if folder.startswith(f"{DRIVER}/engine/") else folder


def headers_of(path):
    """The headers of this project that a file includes in quotes."""
    names = re.findall(r'^#include "(.+?)"', path.read_text(), re.M)
    places = (root / name for name in names for root in (SOURCE, SOURCE / DRIVER, path.parent))
    return {place.resolve() for place in places if place.is_file()}


def may_include(path, header):
    user, used = folder_of(path), folder_of(header)
    if path == CLIENT_HEADER and used in LIBRARY:
        return True
    return any(user in order and used in order[:order.index(user) + 1] for order in ORDERS)


def test_the_orders_name_every_folder():
    assert {folder for order in ORDERS for folder in order} == set(map(folder_of, PRODUCT))


def test_no_include_goes_against_the_order_of_the_folders():
    against = [f"{path.relative_to(SOURCE)} includes {header.relative_to(SOURCE)}"
               for path in PRODUCT for header in sorted(headers_of(path))
               if not may_include(path, header)]

    assert against == []
