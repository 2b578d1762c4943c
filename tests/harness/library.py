"""The installed libweft through ctypes, with its prototypes and constants read from <weft.h>.

`weft.mkdir(client, "/a", 0o755)` calls weft_mkdir(), and raises OSError if it fails. A function
whose last parameter receives a new object returns that object. `weft.LOCK_WAIT` is WEFT_LOCK_WAIT.
"""
import contextlib
import ctypes
import errno
import functools
import os
import re
from ctypes import c_char, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

import pytest

from harness.tree import PREFIX, SOURCE

HEADER = re.sub(r"/\*.*?\*/", "", (SOURCE / "client_lib/include/weft.h").read_text(), flags=re.S)
PROTOTYPES = {name: (result.strip(), [word.strip() for word in parameters.split(",")])
              for result, name, parameters
              in re.findall(r"^WEFT_API ([\w *]+?)(weft_\w+)\((.*?)\);", HEADER, re.S | re.M)}
CONSTANTS = {name: int(value) for name, value in re.findall(r"WEFT_(\w+) (?:= )?(\d+)", HEADER)}
SCALARS = {"void": None, "int": c_int, "enum": c_int, "unsigned": c_uint32, "uint32_t": c_uint32,
           "int64_t": c_int64, "uint64_t": c_uint64, "size_t": c_size_t}
LOG_FUNCTION = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_char_p)


def _struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Options = _struct(timeout_ms=c_uint32, flags=c_uint32, log=LOG_FUNCTION, log_context=c_void_p,
                  reserved=c_uint64 * 8)
Layout = _struct(stripe_size=c_uint64, stripe_count=c_uint32, flags=c_uint32, reserved=c_uint64 * 4)
Time = _struct(seconds=c_int64, nanoseconds=c_uint32, reserved=c_uint32)
Stat = _struct(inode=c_uint64, size=c_uint64, allocated_bytes=c_uint64, device=c_uint64,
               mode=c_uint32, links=c_uint32, uid=c_uint32, gid=c_uint32, accessed=Time,
               modified=Time, changed=Time, layout=Layout, reserved=c_uint64 * 8)
Entry = _struct(name=c_char * 256, stat=Stat)
Ticket = _struct(bytes=ctypes.c_ubyte * 4096)
TypeInfo = _struct(size=c_uint64, lower_bound=c_int64, extent=c_int64, true_lower_bound=c_int64,
                   true_extent=c_int64, flags=c_uint64, reserved=c_uint64 * 4)
View = _struct(displacement=c_uint64, type=c_void_p)
Region = _struct(offset=c_uint64, bytes=c_uint64)
Iovec = _struct(base=c_void_p, length=c_size_t)


def array(kind, values):
    return (kind * len(values))(*values)


def _ctype(declaration):
    return c_void_p if "*" in declaration else SCALARS[declaration.split()[0]]


def _argument(value):
    if isinstance(value, (str, os.PathLike)):
        return os.fsencode(value)
    if isinstance(value, bytearray):
        return (c_char * len(value)).from_buffer(value)
    if isinstance(value, (ctypes.Structure, c_int64)):
        return ctypes.byref(value)
    return value


@functools.cache
def _function(name):
    result, parameters = PROTOTYPES[name]
    function = getattr(ctypes.CDLL(str(PREFIX / "lib/libweft.so")), name)
    function.restype = ctypes.c_char_p if result == "const char *" else _ctype(result)
    function.argtypes = [_ctype(word) for word in parameters if word != "void"]
    return function


def _call(name, *values):
    made = c_void_p()
    makes_object = "**" in PROTOTYPES[name][1][-1]
    result = _function(name)(*map(_argument, values), *[ctypes.byref(made)] * makes_object)
    if isinstance(result, bytes):
        return os.fsdecode(result)
    if result is not None and result < 0:
        raise OSError(-result, _call("weft_explain", result))
    return made.value if makes_object else result


class _Library:
    def __getattr__(self, name):
        if name in CONSTANTS:
            return CONSTANTS[name]
        if "weft_" + name in PROTOTYPES:
            return functools.partial(_call, "weft_" + name)
        raise AttributeError(name)


weft = _Library()


class File:
    """An open file for a `with` block, to pass to the library's functions."""

    def __init__(self, handle):
        self._as_parameter_ = c_void_p(handle)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        weft.close(self)

    def write(self, data, offset=0):
        return weft.write(self, data, len(data), offset)

    def read(self, count, offset=0):
        buffer = bytearray(b"\xee" * count)
        return bytes(buffer[:weft.read(self, buffer, count, offset)])

    def stat(self):
        stat = Stat()
        weft.fstat(self, stat)
        return stat


class Client:
    """A client for a `with` block, to pass to the library's functions. Takes fields of Options."""

    def __init__(self, store, **options):
        self._options = Options(**options)
        self._as_parameter_ = c_void_p(weft.connect(store, self._options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        weft.disconnect(self)

    def open(self, path, flags=os.O_RDWR | os.O_CREAT, mode=0o644, **layout):
        return File(weft.open(self, path, flags, mode, Layout(**layout) if layout else None))

    def stat(self, path, flags=0):
        stat = Stat()
        weft.stat(self, path, flags, stat)
        return stat

    def list(self, path):
        """The entries of a directory, as (name, Stat) in the order of the listing."""
        listing = weft.opendir(self, path)
        entries = []
        try:
            while weft.readdir(listing, entry := Entry()):
                entries.append((os.fsdecode(entry.name), entry.stat))
        finally:
            weft.closedir(listing)
        return entries


@contextlib.contextmanager
def fails_with(code):
    """Asserts that the block raises OSError with this errno."""
    with pytest.raises(OSError) as caught:
        yield caught
    assert errno.errorcode[caught.value.errno] == errno.errorcode[code], caught.value
