"""Directories whose entries are spread over the targets."""
import itertools
import os

from harness.cluster import home_target

ATTRIBUTE = "user.weft.spread"


def spread(directory):
    os.setxattr(directory, ATTRIBUTE, b"1")
    return directory


def has_spread(directory):
    return os.getxattr(directory, ATTRIBUTE) == b"1"


def make_empty_files(directory, names):
    for name in names:
        os.close(os.open(f"{directory}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644))


def names_by_part(directory, targets, prefix="name"):
    """A free name for each part of a spread directory. A new file's home is that of its part."""
    found = {}
    for path in (directory / f"{prefix}-{number}" for number in itertools.count()):
        make_empty_files(directory, [path.name])
        found.setdefault(home_target(path), path.name)
        path.unlink()
        if len(found) == targets:
            return [found[target] for target in range(targets)]
