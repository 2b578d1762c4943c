"""Datatypes built twice: by libweft, and naively, as the displacement of every single byte."""
import itertools
from ctypes import c_int64, c_uint64, c_void_p

import numpy

from harness.library import View, array, weft

TILE_BYTES_MAX = 100_000


class Type:
    """`placed` lists (displacement, child) in order. Pass the result to the library's functions."""

    def __init__(self, handle, words, placed):
        self.handle = handle
        self._as_parameter_ = c_void_p(handle)
        self.words = words
        self.offsets = numpy.concatenate(
            [numpy.empty(0, int)] + [child.offsets + at for at, child in placed])
        self.lower_bound = min((at + child.lower_bound for at, child in placed), default=0)
        upper_bound = max((at + child.lower_bound + child.extent for at, child in placed),
                          default=0)
        self.extent = upper_bound - self.lower_bound

    def __del__(self):
        weft.type_free(self)

    def __repr__(self):
        return self.words

    @property
    def size(self):
        return len(self.offsets)

    def stream(self, start, count):
        """The displacements of `count` bytes of the tiled type, from byte `start` of its stream."""
        tiles, within = numpy.divmod(numpy.arange(start, start + count), max(self.size, 1))
        return tiles * self.extent + self.offsets[within]

    def view(self, displacement=0):
        view = View(displacement, self.handle)
        view.kept_alive = self
        return view


def _blocks(lengths, displacements, children):
    return [(displacement + index * child.extent, child)
            for length, displacement, child in zip(lengths, displacements, children)
            for index in range(length)]


def run_of(count):
    made = Type(weft.type_bytes(count), f"run_of({count})", [])
    made.offsets, made.extent = numpy.arange(count), count
    return made


def contiguous(count, child):
    return Type(weft.type_contiguous(count, child), f"contiguous({count}, {child})",
                _blocks([count], [0], [child]))


def vector(count, length, stride, child):
    return Type(weft.type_vector(count, length, stride, child),
                f"vector({count}, {length}, {stride}, {child})",
                _blocks([length] * count, [i * stride for i in range(count)], [child] * count))


def indexed(lengths, displacements, child):
    handle = weft.type_indexed(len(lengths), array(c_uint64, lengths),
                               array(c_int64, displacements), child)
    return Type(handle, f"indexed({lengths}, {displacements}, {child})",
                _blocks(lengths, displacements, itertools.repeat(child)))


def struct(lengths, displacements, children):
    handle = weft.type_struct(len(lengths), array(c_uint64, lengths), array(c_int64, displacements),
                              array(c_void_p, [child.handle for child in children]))
    return Type(handle, f"struct({lengths}, {displacements}, {children})",
                _blocks(lengths, displacements, children))


def subarray(sizes, subsizes, starts, order, child):
    """order is "C" or "F", as in numpy, which picks out the elements."""
    handle = weft.type_subarray(
        len(sizes), array(c_uint64, sizes), array(c_uint64, subsizes), array(c_uint64, starts),
        weft.ORDER_C if order == "C" else weft.ORDER_FORTRAN, child)
    whole = numpy.arange(numpy.prod(sizes)).reshape(sizes, order=order)
    part = whole[tuple(slice(start, start + count) for start, count in zip(starts, subsizes))]
    made = Type(handle, f"subarray({sizes}, {subsizes}, {starts}, {order!r}, {child})",
                [(int(index) * child.extent, child) for index in part.ravel(order)])
    made.lower_bound, made.extent = 0, whole.size * child.extent
    return made


def resized(child, lower_bound, extent):
    made = Type(weft.type_resized(child, lower_bound, extent),
                f"resized({child}, {lower_bound}, {extent})", [(0, child)])
    made.lower_bound, made.extent = lower_bound, extent
    return made


class RandomTypes:
    """Random nested types that are not empty. Tidy ones ascend, from tile to tile too."""

    def __init__(self, random, tidy):
        self.random = random
        self.tidy = tidy

    def make(self, depth=4):
        if depth == 0 or self.random.random() < 0.1:
            return run_of(self.random.choice([1, 1, 2, 3, 4, 8, 8, 16, 24, 64, 100, 4096, 5000]))
        constructor = self.random.choice([self._contiguous, self._vector, self._vector,
                                          self._indexed, self._struct, self._subarray,
                                          self._resized])
        child = self.make(depth - 1)
        made = constructor(child, depth)
        return made if 0 < made.size <= TILE_BYTES_MAX and made.extent < 1 << 20 else child

    def _gap(self, extent):
        gap = self.random.choice([0, 0, 1, 7, 64, 4096, self.random.randrange(20_000)])
        if self.tidy or self.random.random() < 0.6:
            return gap
        return -self.random.randint(0, 2 * extent + gap)

    def _count(self, child):
        return self.random.randint(1, 60 if child.size < 100 else 5)

    def _contiguous(self, child, _):
        return contiguous(self._count(child), child)

    def _vector(self, child, _):
        length = self.random.randint(1, 3)
        span = length * child.extent
        return vector(self._count(child), length, span + self._gap(span), child)

    def _places(self, children):
        lengths = [self.random.randint(0, 3) for _ in children]
        displacements, end = [], 0
        for length, child in zip(lengths, children):
            start = end + self._gap(child.extent)
            displacements.append(start - child.lower_bound)
            end = start + length * child.extent
        return lengths, displacements

    def _indexed(self, child, _):
        return indexed(*self._places([child] * self._count(child)), child)

    def _struct(self, child, depth):
        children = [child] + [self.make(depth - 1) for _ in range(self.random.randint(0, 2))]
        return struct(*self._places(children), children)

    def _subarray(self, child, _):
        if self.tidy:  # an array's bounds start at 0, wherever its elements' do
            child = indexed([1], [-child.lower_bound], child)
        sizes = [self.random.randint(1, 5) for _ in range(self.random.randint(1, 3))]
        subsizes = [self.random.randint(1, size) for size in sizes]
        starts = [self.random.randint(0, size - part) for size, part in zip(sizes, subsizes)]
        return subarray(sizes, subsizes, starts, self.random.choice("CF"), child)

    def _resized(self, child, _):
        before = self.random.choice([0, 0, 5])
        return resized(child, child.lower_bound - before,
                       max(1, before + child.extent + self._gap(child.extent)))


class Memory:
    """Random bytes around the given displacements, which count from `base` and may be negative."""

    def __init__(self, displacements, seed):
        low = min(displacements.min(), 0) - 16
        self.indices = displacements - low
        self.bytes = random_bytes(self.indices.max() + 16, seed)
        self.base = c_void_p(self.bytes.ctypes.data - int(low))


def random_bytes(count, seed):
    return numpy.frombuffer(numpy.random.default_rng(seed).bytes(int(count)), numpy.uint8).copy()


def joined_regions(offsets):
    """The (offset, bytes) of each run of neighbours."""
    starts = [0, *(numpy.flatnonzero(numpy.diff(offsets) != 1) + 1)]
    return [(int(offsets[start]), int(end - start))
            for start, end in zip(starts, [*starts[1:], len(offsets)])]
