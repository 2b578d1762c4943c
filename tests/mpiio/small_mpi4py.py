"""As much of mpi4py's module MPI as these tests use, for an MPI that has no mpi4py.

Debian builds mpi4py for Open MPI alone. In every ABI each argument is an integer or a pointer, so
only the constants need a compiler: TEST_MPI_CONSTANTS names mpi_constants.c, built as a library.
"""
import atexit
import builtins
import ctypes
import functools
import os

import numpy

_constants = ctypes.CDLL(os.environ["TEST_MPI_CONSTANTS"], ctypes.RTLD_GLOBAL)
_process = ctypes.CDLL(None)  # where a preloaded library comes first
_kept = []  # buffers that MPI may still use


@functools.cache
def _constant(name, prefix="constant"):
    try:
        return ctypes.c_int64.in_dll(_constants, f"{prefix}_{name}").value
    except ValueError:
        raise AttributeError(f"mpi_constants.c lacks {name}") from None


_HANDLE = f"i{_constant('HANDLE_BYTES')}"


def _word(value):
    if isinstance(value, (int, numpy.integer)):
        return ctypes.c_int64(int(value))
    if isinstance(value, numpy.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return value.encode() if isinstance(value, str) else _word(value.handle)


def _call(name, *arguments):
    code = getattr(_process, f"MPI_{name}")(*map(_word, arguments))
    if code:
        raise Exception(code)


def _ask(name, *arguments, kinds=("i4",)):
    """Makes a call whose last arguments are results of these kinds."""
    results = [numpy.zeros(1, kind) for kind in kinds]
    _call(name, *arguments, *results)
    values = [result.item() for result in results]
    return values if len(values) > 1 else values[0]


def _text(name, *arguments):
    """Makes a call that ends in a string, and perhaps in its length."""
    return _ask(name, *arguments, kinds=("S1024", "i4"))[0].split(b"\0")[0].decode()


def _message(description):
    """The buffer, count and datatype of `data` or [data, count, datatype], less either or both."""
    data, *rest = description if isinstance(description, list) else [description]
    data = numpy.frombuffer(data, "u1")
    datatype = rest.pop() if rest and isinstance(rest[-1], Datatype) else BYTE
    return data, rest[0] if rest else len(data) // datatype.extent, datatype


def _status(status):
    return status.fields if status else _constant("STATUS_IGNORE")


class Exception(builtins.Exception):
    def Get_error_class(self):
        return Get_error_class(self.args[0])

    def __str__(self):
        return _text("Error_string", self.args[0])


class Status:
    def __init__(self):
        self.fields = numpy.zeros(_constant("STATUS_BYTES"), "u1")

    def Get_count(self, datatype):
        return _ask("Get_count", self.fields, datatype)

    def Is_cancelled(self):
        return bool(_ask("Test_cancelled", self.fields))


class _Object:
    kind = _HANDLE

    def __init__(self, handle):
        self.cell = numpy.array([handle], self.kind)  # for the calls that change the handle

    @classmethod
    def _made_by(cls, name, *arguments):
        return cls(_ask(name, *arguments, kinds=[cls.kind]))

    @property
    def handle(self):
        return self.cell.item()

    def __eq__(self, other):
        return type(self) is type(other) and self.handle == other.handle


class Info(_Object):
    @classmethod
    def Create(cls):
        return cls._made_by("Info_create")

    def Set(self, key, value):
        _call("Info_set", self, key, value)

    def __iter__(self):
        return (_text("Info_get_nthkey", self, index)
                for index in range(_ask("Info_get_nkeys", self)))

    def __getitem__(self, key):
        return _text("Info_get", self, key, 255)

    def items(self):
        return [(key, self[key]) for key in self]


def _ints(values):
    return numpy.array(values, "i4")


def _addresses(values):
    return numpy.array(values, "i8")


class Datatype(_Object):
    name = property(lambda self: _text("Type_get_name", self))
    size = property(lambda self: _ask("Type_size_x", self, kinds=["i8"]))
    lb = property(lambda self: self._bounds("extent")[0])
    extent = property(lambda self: self._bounds("extent")[1])
    true_lb = property(lambda self: self._bounds("true_extent")[0])
    true_extent = property(lambda self: self._bounds("true_extent")[1])
    true_ub = property(lambda self: self.true_lb + self.true_extent)

    def _bounds(self, name):
        return _ask(f"Type_get_{name}_x", self, kinds=["i8", "i8"])

    def _derive(self, name, *arguments):
        return self._made_by(f"Type_{name}", *arguments, self)

    def Commit(self):
        _call("Type_commit", self.cell)
        return self

    def Free(self):
        _call("Type_free", self.cell)

    def Dup(self):
        return self._derive("dup")

    def Create_contiguous(self, count):
        return self._derive("contiguous", count)

    def Create_vector(self, count, length, stride):
        return self._derive("vector", count, length, stride)

    def Create_hvector(self, count, length, stride):
        return self._derive("create_hvector", count, length, stride)

    def Create_indexed(self, lengths, places):
        return self._derive("indexed", len(places), _ints(lengths), _ints(places))

    def Create_hindexed(self, lengths, places):
        return self._derive("create_hindexed", len(places), _ints(lengths), _addresses(places))

    def Create_indexed_block(self, length, places):
        return self._derive("create_indexed_block", len(places), length, _ints(places))

    def Create_hindexed_block(self, length, places):
        return self._derive("create_hindexed_block", len(places), length, _addresses(places))

    def Create_subarray(self, sizes, subsizes, starts, order):
        return self._derive("create_subarray", len(sizes), *map(_ints, (sizes, subsizes, starts)),
                            order)

    def Create_darray(self, ranks, rank, sizes, kinds, blocks, grid, order):
        return self._derive("create_darray", ranks, rank, len(sizes),
                            *map(_ints, (sizes, kinds, blocks, grid)), order)

    def Create_resized(self, lower_bound, extent):
        return self._made_by("Type_create_resized", self, lower_bound, extent)

    @classmethod
    def Create_struct(cls, lengths, places, children):
        return cls._made_by("Type_create_struct", len(places), _ints(lengths), _addresses(places),
                            numpy.array([child.handle for child in children], _HANDLE))

    @classmethod
    def Create_f90_complex(cls, precision, exponent_range):
        return cls._made_by("Type_create_f90_complex", precision, exponent_range)


class Comm(_Object):
    rank = property(lambda self: _ask("Comm_rank", self))
    size = property(lambda self: _ask("Comm_size", self))

    def Barrier(self):
        _call("Barrier", self)

    def Dup(self):
        return self._made_by("Comm_dup", self)

    def Set_errhandler(self, handler):
        _call("Comm_set_errhandler", self, handler)

    def Bcast(self, data, root):
        _call("Bcast", *_message(data), root, self)

    def Sendrecv(self, data, dest, recvbuf, source):
        _call("Sendrecv", *_message(data), dest, 0, *_message(recvbuf), source, 0, self,
              _status(None))


class Request(_Object):
    def __bool__(self):
        return self.handle != _constant("REQUEST_NULL")

    def Wait(self, status=None):
        _call("Wait", self.cell, _status(status))

    def Test(self):
        return bool(_ask("Test", self.cell, kinds=["i4", "V64"])[0])

    def Get_status(self):
        return bool(_ask("Request_get_status", self, kinds=["i4", "V64"])[0])

    def Cancel(self):
        _call("Cancel", self.cell)

    def Free(self):
        _call("Request_free", self.cell)

    @staticmethod
    def Waitall(requests, statuses=()):
        handles = numpy.array([request.handle for request in requests], _HANDLE)
        found = numpy.zeros((len(requests), _constant("STATUS_BYTES")), "u1")
        _call("Waitall", len(requests), handles, found)
        for request, handle in zip(requests, handles):
            request.cell[0] = handle
        for status, fields in zip(statuses, found):
            status.fields = fields


class File(_Object):
    kind = "i8"
    info = property(lambda self: Info._made_by("File_get_info", self))

    @classmethod
    def Open(cls, comm, name, amode, info):
        return cls._made_by("File_open", comm, name, amode, info)

    @staticmethod
    def Delete(name):
        _call("File_delete", name, _constant("INFO_NULL"))

    def Close(self):
        _call("File_close", self.cell)

    def Set_view(self, displacement=0, etype=None, filetype=None, datarep="native", info=None):
        _call("File_set_view", self, displacement, etype or BYTE, filetype or etype or BYTE,
              datarep, _constant("INFO_NULL") if info is None else info)

    def Get_view(self):
        displacement, etype, filetype, datarep = _ask("File_get_view", self,
                                                      kinds=["i8", _HANDLE, _HANDLE, "S256"])
        return displacement, Datatype(etype), Datatype(filetype), datarep.decode()

    def Seek(self, offset, whence=None):
        _call("File_seek", self, offset, whence or _constant("SEEK_SET"))

    def Seek_shared(self, offset, whence=None):
        _call("File_seek_shared", self, offset, whence or _constant("SEEK_SET"))

    def _transfer(self, name, *arguments):
        if name.endswith("_end"):
            return _call(name, self, _message(arguments[0])[0], _status((*arguments, None)[1]))
        place = arguments[:name.count("_at")]
        data, status = (*arguments, None)[len(place):][:2]
        message = _message(data)
        if name.startswith("File_i"):
            _kept.append(message)
            return Request._made_by(name, self, *place, *message)
        if name.endswith("_begin"):
            _kept.append(message)
            return _call(name, self, *place, *message)
        return _call(name, self, *place, *message, _status(status))

    def __getattr__(self, method):
        name = f"File_{method.lower()}"
        if "read" in name or "write" in name:
            return functools.partial(self._transfer, name)
        if method.startswith("Get_"):
            kind = "i4" if method in ("Get_amode", "Get_atomicity") else "i8"
            return functools.partial(_ask, name, self, kinds=[kind])
        return functools.partial(_call, name, self)


def Get_error_class(code):
    return _ask("Error_class", code)


def Query_thread():
    return _ask("Query_thread")


def Alloc_mem(size):
    _kept.append(bytearray(size))
    return _kept[-1]


def __getattr__(name):
    if hasattr(_constants, f"datatype_{name}"):
        return Datatype(_constant(name, "datatype"))
    return _constant(name)


_ask("Init_thread", 0, 0, _constant("THREAD_MULTIPLE"))
atexit.register(_call, "Finalize")
BYTE = __getattr__("BYTE")
COMM_WORLD, COMM_SELF = Comm(_constant("COMM_WORLD")), Comm(_constant("COMM_SELF"))
FILE_NULL = File(_constant("FILE_NULL"))
for _comm in (COMM_WORLD, COMM_SELF):
    _comm.Set_errhandler(_constant("ERRORS_RETURN"))
