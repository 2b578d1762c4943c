"""Where the sources, the build and the installed tree under test are."""
import os
import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", SOURCE / "build-tests"))
PREFIX = BUILD / "prefix"

FOLDERS = [".ci", "client_lib", "common", "docs", "fuse", "layout", "man", "server", "tests",
           "tools"]


def source_files(pattern, *folders):
    """The files that match a glob pattern, at any depth of the given folders or of all."""
    found = (path for folder in folders or FOLDERS for path in (SOURCE / folder).rglob(pattern))
    return sorted(path for path in found if path.is_file())


def crash_points(prefix=""):
    """The names of the daemon's crash points that start with prefix."""
    text = "".join(path.read_text() for path in source_files("*.c", "server"))
    names = set(re.findall(r'crash_point\("([^"]+)"\)', text))
    return sorted(name for name in names if name.startswith(prefix))
