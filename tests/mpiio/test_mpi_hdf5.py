"""Parallel HDF5, through h5py: collective I/O on compressed chunks, and its everyday use."""
import importlib
from dataclasses import dataclass
from typing import Callable

import numpy
from harness.mpi import MPIS, OPEN_MPI
from mpi_jobs import WORLD, run_function, under

RANKS = 3
NOTHING = None
COMPOUND = numpy.dtype([("small", "i2"), ("plain", "i4"), ("large", "i8")])
# Debian builds h5py for Open MPI alone.
with_h5py = under([mpi for mpi in MPIS if mpi is OPEN_MPI
                   or mpi.prefix and any(mpi.prefix.glob("lib/python3*/site-packages/h5py"))])


@dataclass
class Case:
    shape: tuple
    chunks: tuple
    select: Callable  # from a rank to slices, a list of points or NOTHING
    dtype: object = "i4"

    def values(self):
        numbers = numpy.arange(1, numpy.prod(self.shape) + 1).reshape(self.shape)
        return (numbers * 7919 % 30011).astype(self.dtype)

    def index(self, rank):
        selection = self.select(rank)
        if selection is NOTHING:
            return slice(0)
        return tuple(zip(*selection)) if isinstance(selection, list) else selection

    def expected(self):
        stored = numpy.zeros(self.shape, self.dtype)
        for rank in range(RANKS):
            stored[self.index(rank)] = self.values()[self.index(rank)]
        return stored


def rows(rank):
    return numpy.s_[40 * rank:40 * rank + 40, :]


def columns(rank):
    return numpy.s_[:, rank::RANKS]


CASES = {
    "one-chunk": Case((120, 90), (120, 90), rows),
    "unshared-chunks": Case((120, 90), (20, 30), rows),
    "shared-chunks": Case((120, 90), (60, 30), rows),
    "one-rank-selects-nothing": Case((120, 90), (60, 30), lambda r: NOTHING if r == 1 else rows(r)),
    "all-select-nothing": Case((120, 90), (60, 30), lambda rank: NOTHING),
    "points": Case((120, 90), (60, 30), lambda r: [(y, (7 * y + r) % 90) for y in range(120)]),
    "interleaved": Case((120, 90), (30, 30), columns),
    "separate-pages": Case((30, 30, 3), (10, 10, 1), lambda r: numpy.s_[:, :, r:r + 1]),
    "same-page": Case((30, 30, 3), (10, 30, 1), lambda r: numpy.s_[10 * r:10 * r + 10, :, :]),
    "shared-3d": Case((30, 30, 3), (15, 15, 3), lambda r: numpy.s_[r::RANKS, :, :]),
    "compound-unshared": Case((120, 90), (20, 30), rows, COMPOUND),
    "compound-shared": Case((120, 90), (60, 30), columns, COMPOUND),
}


def h5py():
    """Debian picks the parallel build on MPI ranks, and the serial one in pytest."""
    return importlib.import_module("h5py")


def create(file, name, **options):
    case = CASES[name]
    return file.create_dataset(name, case.shape, case.dtype, chunks=case.chunks,
                               compression="gzip", compression_opts=6, **options)


def transfer_together(move, dataset, case, data):
    space, selection = dataset.id.get_space(), case.select(WORLD.rank)
    memory = h5py().h5s.create_simple((max(data.size, 1),))
    if selection is NOTHING:
        space.select_none()
        memory.select_none()
        data = numpy.zeros(1, data.dtype)
    elif isinstance(selection, list):
        space.select_elements(numpy.array(selection, "u8"))
    else:
        runs = [range(*part.indices(size)) for part, size in zip(selection, case.shape)]
        space.select_hyperslab(*zip(*((run.start, len(run), run.step) for run in runs)))
    settings = h5py().h5p.create(h5py().h5p.DATASET_XFER)
    settings.set_dxpl_mpio(h5py().h5fd.MPIO_COLLECTIVE)
    move(memory, space, data, dxpl=settings)


def check_together(file):
    for name, case in CASES.items():
        wanted = case.expected()[case.index(WORLD.rank)]
        back = numpy.zeros(wanted.shape, wanted.dtype)
        transfer_together(file[name].id.read, file[name], case, back)
        assert numpy.array_equal(back, wanted), name


def write_together(path):
    with h5py().File(path, "w", driver="mpio", comm=WORLD) as file:
        for name, case in CASES.items():
            dataset = create(file, name)
            mine = numpy.ascontiguousarray(case.values()[case.index(WORLD.rank)])
            transfer_together(dataset.id.write, dataset, case, mine)
        check_together(file)


def read_together(path):
    with h5py().File(path, "r", driver="mpio", comm=WORLD) as file:
        check_together(file)


@with_h5py
def test_filtered_chunks_written_in_parallel_read_back_serially(mpi, cluster, directory, tmp_path):
    run_function(cluster, RANKS, write_together, tmp_path / "file.h5", mpi=mpi, driver=False)

    job = run_function(cluster, RANKS, write_together, directory / "file.h5", mpi=mpi)

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] > 0
    with h5py().File(directory / "file.h5") as file, h5py().File(tmp_path / "file.h5") as local:
        for name, case in CASES.items():
            assert file[name].compression_opts == 6
            assert numpy.array_equal(file[name][:], case.expected()), name
            assert numpy.array_equal(file[name][:], local[name][:]), name


@with_h5py
def test_filtered_chunks_written_serially_read_back_in_parallel(mpi, cluster, directory):
    with h5py().File(directory / "file.h5", "w") as file:
        for name, case in CASES.items():
            create(file, name, data=case.expected())

    job = run_function(cluster, RANKS, read_together, directory / "file.h5", mpi=mpi)

    assert job.counts["bytes_read"] == sum(call.bytes for call in job.transfers) > 0


def write_plain_datasets(path):
    values = numpy.arange(300 * 900.0).reshape(300, 900)
    with h5py().File(path, "w", driver="mpio", comm=WORLD) as file:
        file.attrs["ranks"] = WORLD.size
        together = file.create_dataset("together", values.shape, "f8")
        alone = file.create_dataset("group/alone", values.shape, "f8", chunks=(100, 100))
        with together.collective:
            together[columns(WORLD.rank)] = values[columns(WORLD.rank)]
        assert (together[:] == values).all()
        file.atomic = True
        alone[WORLD.rank::RANKS] = values[WORLD.rank::RANKS]
        file.flush()


@with_h5py
def test_h5py_writes_hyperslabs_collectively_and_independently(mpi, cluster, directory):
    job = run_function(cluster, RANKS, write_plain_datasets, directory / "file.h5", mpi=mpi)

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] >= RANKS
    with h5py().File(directory / "file.h5") as file:
        assert file.attrs["ranks"] == RANKS
        for name in ("together", "group/alone"):
            assert (file[name][:].ravel() == numpy.arange(300 * 900)).all()
