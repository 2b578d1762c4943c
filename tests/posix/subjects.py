"""Things that callers on several mounts change at once, each with a model of what they may see.

An instance is one caller's access. draw() gives the name of one of its methods, and arguments that
may use a number which no other call has. Each call is atomic on a local file system.
"""
import os
import stat

from calls import EXCHANGE, NOREPLACE, opened, rename2


class Names:
    """Symbolic links in two directories. A state is the set of (name, destination).

    A kernel looks up the two names of a rename in turn, and may decide it by what it has found.
    So each name is filled by one caller only.
    """
    NAMES = [f"{folder}/{caller}" for caller in range(3) for folder in range(2)]
    initial = frozenset()

    def __init__(self, root, caller, *_):
        self.root = root
        self.own_names = self.NAMES[2 * caller:][:2]

    def draw(self, dice, unique):
        own, other_own = dice.sample(self.own_names, 2)
        name = dice.choice([each for each in self.NAMES if each != own])
        return dice.choice([("make", own, str(unique)), ("make", own, str(unique)),
                            ("remove", name), ("rename", name, own, dice.choice([0, NOREPLACE])),
                            ("rename", other_own, own, dice.choice([0, EXCHANGE])),
                            ("follow", name), ("follow", name), ("is_listed", name)])

    def make(self, name, destination):
        os.symlink(destination, self.root / name)

    def remove(self, name):
        os.unlink(self.root / name)

    def rename(self, name, other, flags):
        rename2(self.root / name, self.root / other, flags)

    def follow(self, name):
        return os.readlink(self.root / name)

    def is_listed(self, name):
        return (self.root / name).name in os.listdir((self.root / name).parent)

    @staticmethod
    def model(state, operation, name, other=None, flags=0):
        links = dict(state)
        if operation == "is_listed":
            return state, name in links
        if operation == "make":
            return (state, "EEXIST") if name in links else (state | {(name, other)}, None)
        if name not in links or (flags == EXCHANGE and other not in links):
            return state, "ENOENT"
        if operation == "follow":
            return state, links[name]
        if flags == NOREPLACE and other in links:
            return state, "EEXIST"
        moved = links.pop(name)
        if flags == EXCHANGE:
            links[name] = links[other]
        if operation == "rename":
            links[other] = moved
        return frozenset(links.items()), None


class Attributes:
    """Of a file that nobody has open. A state is its mode, owner, time and extended attribute."""
    initial = (0o644, 0, 0, "ENODATA")

    def __init__(self, root, *_):
        self.path = root / "attributes"

    def draw(self, dice, unique):
        return dice.choice([("change", 0, unique % 0o1000), ("change", 1, unique),
                            ("change", 2, unique), ("change", 3, b"%d" % unique),
                            ("status",), ("status",), ("status",), ("xattr",)])

    def change(self, field, value):
        [lambda: os.chmod(self.path, value), lambda: os.chown(self.path, value, -1),
         lambda: os.utime(self.path, (value, value)),
         lambda: os.setxattr(self.path, "user.x", value)][field]()

    def status(self):
        status = os.stat(self.path)
        return stat.S_IMODE(status.st_mode), status.st_uid, int(status.st_mtime)

    def xattr(self):
        return os.getxattr(self.path, "user.x")

    @staticmethod
    def model(state, operation, field=None, value=None):
        if operation == "change":
            return state[:field] + (value,) + state[field + 1:], None
        return state, state[:3] if operation == "status" else state[3]


class Contents:
    """Numbers in the first page of a file that stays open. A state is those numbers."""
    FILE = "contents"
    FLAGS = os.O_RDWR
    CELL_BYTES = 8
    CELLS = 3
    initial = ()

    def __init__(self, root, caller, stack, write_flags):
        self.descriptor = stack.enter_context(opened(root / self.FILE))
        self.writer = stack.enter_context(opened(root / self.FILE, self.FLAGS | write_flags))
        # Mounts deliver the writes that they hold back in any order, so those must not overlap.
        self.own_cells = range(self.CELLS) if write_flags & os.O_DSYNC else [caller]

    def draw(self, dice, unique):
        cell = dice.randrange(self.CELLS)
        return dice.choice([("write", dice.choice(self.own_cells), unique)] * 3
                           + [("read", cell)] * 4 + [("resize", cell), ("length",)])

    def write(self, cell, number):
        os.pwrite(self.writer, number.to_bytes(self.CELL_BYTES, "big"), cell * self.CELL_BYTES)

    def resize(self, cells):
        os.ftruncate(self.descriptor, cells * self.CELL_BYTES)

    def read(self, cell):
        data = os.pread(self.descriptor, self.CELL_BYTES, cell * self.CELL_BYTES)
        return int.from_bytes(data, "big") if data else None

    def length(self):
        return os.fstat(self.descriptor).st_size / self.CELL_BYTES

    @staticmethod
    def model(state, operation, first=None, number=None):
        if operation == "length":
            return state, len(state)
        if operation == "append":
            return state + (first,), None
        if operation == "read":
            return state, state[first] if first < len(state) else None
        before = (state + (0,) * first)[:first]
        return before if operation == "resize" else before + (number,) + state[first + 1:], None


class Appends(Contents):
    """Apart from other writes, since one that extends the file can be overwritten by an append."""
    FILE = "appends"
    FLAGS = os.O_WRONLY | os.O_APPEND

    def draw(self, dice, unique):
        operation, *arguments = super().draw(dice, unique)
        return ("append", unique) if operation == "write" else (operation, *arguments)

    def append(self, number):
        self.write(0, number)
