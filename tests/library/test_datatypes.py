"""The public datatype functions, against the naive model. No daemon takes part."""
import errno
from ctypes import c_int64, c_uint64
from random import Random

import numpy

from harness.library import Region, TypeInfo, View, array, fails_with, weft
from type_model import (Memory, RandomTypes, contiguous, indexed, joined_regions, random_bytes,
                        resized, run_of, struct, subarray, vector)

SEEDS = range(300)


def query(datatype):
    info = TypeInfo()
    weft.type_query(datatype, info)
    return info


def random_cases(tidy):
    """Yields (random, type, the start of a range of its stream, the range's displacements)."""
    for seed in SEEDS:
        random = Random(seed)
        datatype = RandomTypes(random, tidy).make()
        start = random.randrange(3 * datatype.size)
        yield random, datatype, start, datatype.stream(start, random.randint(1, 2 * datatype.size))


def test_random_types_have_the_size_bounds_and_shape_of_their_bytes():
    for _, datatype, _, _ in random_cases(tidy=False):
        info, offsets = query(datatype), datatype.offsets
        steps = numpy.diff(offsets)

        assert (info.size, info.lower_bound, info.extent) == (
            datatype.size, datatype.lower_bound, datatype.extent), datatype
        assert (info.true_lower_bound, info.true_extent) == (
            offsets.min(), offsets.ptp() + 1), datatype
        assert bool(info.flags & weft.TYPE_ASCENDING) == (steps > 0).all(), datatype
        assert bool(info.flags & weft.TYPE_CONTIGUOUS) == (steps == 1).all(), datatype


def test_pack_gathers_any_range_of_a_random_type():
    for _, datatype, start, displacements in random_cases(tidy=False):
        memory = Memory(displacements, start)
        packed = bytearray(len(displacements))

        weft.type_pack(datatype, memory.base, start, len(packed), packed)

        assert packed == memory.bytes[memory.indices].tobytes(), datatype


def test_unpack_changes_only_the_bytes_of_its_range():
    for _, datatype, start, displacements in random_cases(tidy=True):
        memory = Memory(displacements, start)
        packed = random_bytes(len(displacements), start + 1)
        expected = memory.bytes.copy()
        expected[memory.indices] = packed

        weft.type_unpack(datatype, memory.base, start, len(packed), packed.tobytes())

        assert numpy.array_equal(memory.bytes, expected), datatype


def test_a_view_maps_stream_offsets_to_file_offsets_and_back():
    for random, datatype, start, displacements in random_cases(tidy=True):
        view = datatype.view(displacement=1 << 33)
        offsets = datatype.stream(0, start + len(displacements)) + view.displacement
        file_offset = random.randint(offsets[0] - 3, offsets[-1])

        assert weft.view_file_offset(view, start) == offsets[start], datatype
        assert weft.view_stream_offset(view, file_offset) == (offsets < file_offset).sum(), datatype
        assert weft.view_sendable(view, start, len(displacements)), datatype


def test_a_views_regions_come_joined_and_in_instalments():
    for random, datatype, start, displacements in random_cases(tidy=False):
        view = datatype.view(displacement=1 << 33)
        expected = joined_regions(displacements + view.displacement)
        regions = (Region * random.choice([1, 7, 1000]))()

        count = weft.view_regions(view, start, len(displacements), regions, len(regions))

        found = [(region.offset, region.bytes) for region in regions[:count]]
        assert found == expected[:len(regions)], datatype


def test_monotonic_types_may_overlap_but_not_go_back():
    assert query(indexed([4, 4], [0, 2], run_of(1))).flags == weft.TYPE_MONOTONIC
    assert query(indexed([1, 1], [2, 0], run_of(1))).flags == 0


def test_views_that_overlap_descend_or_are_too_large_are_not_sendable():
    scattered = numpy.cumsum(numpy.random.default_rng(1).integers(2, 1 << 40, 300_000)).tolist()

    assert not weft.view_sendable(indexed([4, 4], [0, 2], run_of(1)).view(), 0, 8)
    assert not weft.view_sendable(vector(4, 1, -16, run_of(8)).view(100), 0, 32)
    assert not weft.view_sendable(resized(run_of(8), 0, 4).view(), 0, 16)
    assert not weft.view_sendable(indexed([1] * 300_000, scattered, run_of(1)).view(), 0, 300_000)


def test_empty_types_have_no_bytes():
    for empty in (run_of(0), contiguous(0, run_of(8)), vector(3, 0, 16, run_of(8)),
                  indexed([], [], run_of(8)), subarray([4, 4], [0, 2], [0, 0], "C", run_of(8))):
        assert query(empty).size == 0, empty


def test_a_type_of_a_trillion_regions_is_never_flattened():
    huge = weft.type_vector(10**12, 1, 2, run_of(1))

    assert weft.view_file_offset(View(0, huge), 10**12 - 1) == 2 * 10**12 - 2
    assert weft.view_stream_offset(View(0, huge), 10**12) == 10**12 // 2
    weft.type_free(huge)


def test_constructors_refuse_what_does_not_fit_in_63_bits():
    eight = run_of(8)
    for construct in (
        lambda: weft.type_bytes(1 << 63),
        lambda: weft.type_contiguous(1 << 61, eight),
        lambda: weft.type_vector(1 << 32, 1 << 32, 8, eight),
        lambda: weft.type_vector(5, 1, 1 << 62, eight),
        lambda: weft.type_vector(5, 1, -(1 << 62), eight),
        lambda: weft.type_indexed(1, array(c_uint64, [1]), array(c_int64, [(1 << 63) - 4]), eight),
        lambda: weft.type_subarray(2, array(c_uint64, [1 << 40] * 2), array(c_uint64, [1, 1]),
                                   array(c_uint64, [0, 0]), weft.ORDER_C, eight),
        lambda: weft.type_resized(eight, 1 << 62, 1 << 62),
    ):
        with fails_with(errno.EOVERFLOW):
            construct()


def test_nesting_has_a_limit():
    nested = indexed([1, 1], [0, 2], run_of(1))
    with fails_with(errno.E2BIG):
        for level in range(100):
            nested = struct([1, 1], [0, nested.extent + 1], [nested, run_of(1)])
    assert level >= 60


def test_a_subarray_must_lie_within_its_array():
    with fails_with(errno.EINVAL):
        subarray([4, 4], [2, 2], [0, 3], "C", run_of(8))


def test_a_view_refuses_offsets_outside_the_largest_file():
    with fails_with(errno.EOVERFLOW):
        weft.view_file_offset(resized(run_of(1), 0, 1 << 40).view(), 1 << 30)
