"""File and name operations with random arguments, whose results file systems must agree on."""
import mmap
import os
import stat
import zlib

from calls import (EXCHANGE, KEEP_SIZE, KIB, NOREPLACE, PUNCH_HOLE, fallocate, opened, outcome,
                   rename2)

FILE_BYTES = 100 * KIB  # six stripes of four 4 KiB strips


def digest(data):
    return len(data), zlib.crc32(data)


def describe(status):
    size = None if stat.S_ISDIR(status.st_mode) else status.st_size
    return stat.filemode(status.st_mode), status.st_nlink, status.st_uid, status.st_gid, size


# Operations on a descriptor. Each draws its arguments from `dice`.

def span(dice):
    return dice.randrange(FILE_BYTES), dice.randint(1, dice.choice([20, 5000, 40 * KIB]))


def write(descriptor, dice):
    offset, count = span(dice)
    return os.pwrite(descriptor, dice.randbytes(count), offset)


def read(descriptor, dice):
    offset, count = span(dice)
    return digest(os.pread(descriptor, count, offset))


def read_all(descriptor, _):
    return digest(os.pread(descriptor, 100 * FILE_BYTES, 0))


def resize(descriptor, dice):
    os.ftruncate(descriptor, dice.choice([0, *span(dice)]))


def allocate(descriptor, dice):
    fallocate(descriptor, dice.choice([0, KEEP_SIZE, KEEP_SIZE | PUNCH_HOLE]), *span(dice))


def change_map(descriptor, dice):
    size = os.fstat(descriptor).st_size
    if size == 0:
        return None
    with mmap.mmap(descriptor, size) as mapped:
        start = dice.randrange(size)
        count = min(span(dice)[1], size - start)
        mapped[start:start + count] = dice.randbytes(count)
        return digest(mapped)


def measure(descriptor, _):
    return os.lseek(descriptor, 0, os.SEEK_END), describe(os.fstat(descriptor))


ON_DESCRIPTORS = [write, write, write, read, read_all, resize, allocate, change_map, measure]


# Operations on two paths, of which most need only the first.

def use_file(path, _, dice):
    access = dice.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR,
                          os.O_WRONLY | os.O_APPEND])
    making = dice.choice([0, 0, os.O_CREAT, os.O_CREAT, os.O_CREAT | os.O_EXCL,
                          os.O_CREAT | os.O_TRUNC])
    with opened(path, access | making) as descriptor:
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            return "directory"
        return [outcome(operation, descriptor, dice)
                for operation in dice.choices(ON_DESCRIPTORS, k=3)]


def rename(path, other, dice):
    """Within a rename, a kernel cannot follow a directory that was moved on another mount."""
    for each in (path, other):
        os.path.lexists(each)
    rename2(path, other, dice.choice([0, 0, NOREPLACE, EXCHANGE]))


def link(path, other, _):
    os.link(path, other, follow_symlinks=False)


def symlink(path, _, dice):
    os.symlink(dice.choice("abc"), path)


def unlink(path, *_):
    os.unlink(path)


def mkdir(path, *_):
    os.mkdir(path)


def rmdir(path, *_):
    os.rmdir(path)


def truncate(path, _, dice):
    os.truncate(path, span(dice)[0])


def change_owner_and_mode(path, _, dice):
    os.chown(path, dice.randrange(3), dice.randrange(3))
    os.chmod(path, dice.randrange(0o10000))


def set_times(path, _, dice):
    os.utime(path, ns=(dice.randrange(2**60), dice.randrange(2**60)))
    return os.stat(path).st_mtime_ns


def change_xattr(path, _, dice):
    name = "user." + dice.choice("xy")
    if dice.random() < 0.3:
        return os.removexattr(path, name)
    flags = dice.choice([0, os.XATTR_CREATE, os.XATTR_REPLACE])
    return os.setxattr(path, name, dice.randbytes(dice.randrange(50)), flags)


def examine(path, *_):
    xattrs = {name: os.getxattr(path, name) for name in os.listxattr(path, follow_symlinks=False)}
    names = outcome(lambda: sorted(os.listdir(path)))
    return describe(os.lstat(path)), outcome(os.readlink, path), xattrs, names


ON_PATHS = {use_file: 8, rename: 5, link: 2, symlink: 0.5, unlink: 3, mkdir: 4, rmdir: 2,
            truncate: 1, change_owner_and_mode: 1, set_times: 1, change_xattr: 2, examine: 3}
