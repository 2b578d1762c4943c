"""Opening, closing and the calls on a whole file; names, tickets and files that are not Weft's."""
import os
import stat

import numpy
from harness.mpi import MPICH
from mpi_jobs import (CREATE, MIB, MPI, WORLD, count_of, error_of, on_ranks, open_file, opened, put,
                      run_function, spaced, with_component)

NOBODY = 65534


@with_component
@on_ranks(2)
def test_open_modes_create_exclude_append_and_delete(path):
    os.umask(0o027)
    assert error_of(open_file, path, MPI.MODE_RDWR) == MPI.ERR_NO_SUCH_FILE
    with opened(path, MPI.MODE_CREATE | MPI.MODE_EXCL | MPI.MODE_WRONLY) as file:
        assert file.Get_amode() == MPI.MODE_CREATE | MPI.MODE_EXCL | MPI.MODE_WRONLY
        file.Write_at(3 * WORLD.rank, b"abc")
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert error_of(open_file, path, CREATE | MPI.MODE_EXCL) == MPI.ERR_FILE_EXISTS

    with opened(path, CREATE | MPI.MODE_APPEND | MPI.MODE_UNIQUE_OPEN) as file:
        assert (file.Get_position(), file.Get_position_shared()) == (6, 6)
        file.Write_ordered(b"%d" % WORLD.rank)
    assert path.read_bytes() == b"abcabc01"

    os.chdir(path.parent)
    with opened(path.name, MPI.MODE_RDONLY | MPI.MODE_DELETE_ON_CLOSE):
        assert path.exists()
        os.chdir("/")
    assert os.listdir(path.parent) == []


@on_ranks(3)
def test_ranks_that_race_to_create_a_file_alone_all_get_the_driver(path):
    for number in range(30):
        WORLD.Barrier()
        with opened(f"{path}-{number}", comm=MPI.COMM_SELF) as file:
            assert "romio_pvfs2_dtype_read" in file.info


def open_and_close(path):
    open_file(path).Close()


def test_only_rank_0_looks_the_name_up(cluster, directory, mpi):
    """With no cache, each walk down the path costs a request for every folder."""
    depth = 100
    folder = directory.joinpath(*["d"] * depth)
    folder.mkdir(parents=True)
    (folder / "file").touch()
    path = cluster.seen_from(cluster.add_mount("cache=0"), folder / "file")

    jobs = [run_function(cluster, ranks, open_and_close, path, mpi=mpi) for ranks in (1, 3)]

    alone, together = (job.counts["metadata_requests"] for job in jobs)
    assert alone >= depth and together - alone < depth


@with_component
@on_ranks(1)
def test_delete_removes_a_file_once(path):
    open_file(path).Close()
    MPI.File.Delete(str(path))
    assert not path.exists()
    assert error_of(MPI.File.Delete, str(path)) == MPI.ERR_NO_SUCH_FILE


@with_component
@on_ranks(3)
def test_size_follows_writes_truncation_and_preallocation(path):
    with opened(path) as file:
        file.Write_at(2 * MIB * WORLD.rank, b"x" * 200)
        WORLD.Barrier()
        assert file.Get_size() == 4 * MIB + 200
        file.Set_size(100)
        assert file.Get_size() == path.stat().st_size == 100
        file.Preallocate(50)
        assert file.Get_size() == 100
        file.Preallocate(3 * MIB)
        assert file.Get_size() == 3 * MIB
        file.Set_size(5 * MIB)
    assert path.read_bytes() == b"x" * 100 + bytes(5 * MIB - 100)


def write_and_look(path, other_path):
    mine = (path, other_path)[WORLD.rank]
    for turn, size in enumerate([100, 100, 100, 900_000, 900_000, 900_000, 2 * MIB]):
        expected = b"".join(bytes([turn + rank]) * size for rank in range(2))
        with opened(mine) as file:
            mine.read_bytes()  # so that the mount has something to forget
            file.Write_at(WORLD.rank * size, bytes([turn + WORLD.rank]) * size)
            if turn % 2:
                file.Sync()
                assert mine.read_bytes() == expected
        assert path.stat().st_size == len(expected)
        assert mine.read_bytes() == expected


def test_a_file_just_synced_or_closed_is_whole_through_either_mount(cluster, directory, mpi):
    other = cluster.seen_from(cluster.add_mount(), directory)

    job = run_function(cluster, 2, write_and_look, directory / "file", other / "file", mpi=mpi)

    job.assert_written_by_driver()


def leave_open(path):
    data = MPI.Alloc_mem(MIB)  # Python frees its own objects before it calls MPI_Finalize
    data[:] = b"z" * MIB
    open_file(path).Iwrite_at(MIB * WORLD.rank, data).Free()


@with_component
def test_a_file_left_open_at_finalize_keeps_its_data(cluster, directory, mpi):
    job = run_function(cluster, 2, leave_open, directory / "file", mpi=mpi)

    assert [call.error for call in job.calls if call.name == "MPI_File_close"] == [None, None]
    assert (directory / "file").read_bytes() == b"z" * 2 * MIB


def write_columns(name, amode=CREATE):
    with opened(name, amode) as file:
        file.Set_view(WORLD.rank, MPI.BYTE, spaced(MPI.BYTE, WORLD.size))
        file.Write_all(b"%d" % WORLD.rank * 4)


def write_and_delete(name):
    write_columns(name)
    write_columns(f"{name}.gone")
    WORLD.Barrier()
    if WORLD.rank == 0:
        MPI.File.Delete(f"{name}.gone")


@with_component
def test_files_elsewhere_go_through_mpis_own_io(cluster, tmp_path, mpi):
    job = run_function(cluster, 2, write_and_delete, tmp_path / "file", mpi=mpi)

    assert job.calls == [] and job.kinds_of_request == set()
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"file": b"01" * 4}


def test_a_link_from_elsewhere_leads_to_the_driver(cluster, directory, tmp_path, mpi):
    (directory / "file").touch()
    (tmp_path / "link").symlink_to(directory / "file")

    job = run_function(cluster, 2, write_columns, tmp_path / "link", mpi=mpi)

    assert job.kinds_of_request == {"datatype_requests"}
    assert (directory / "file").read_bytes() == b"01" * 4


def write_with_prefix():
    os.umask(0o027)
    write_and_delete("weft:/file")
    assert error_of(open_file, "weft:/missing", MPI.MODE_RDONLY) == MPI.ERR_NO_SUCH_FILE
    with opened("weft:/striped", hints={"striping_unit": 8192, "striping_factor": 2}) as file:
        assert (file.info["striping_unit"], file.info["striping_factor"]) == ("8192", "2")


def test_a_prefixed_name_works_with_no_mount(own_cluster, mpi):
    own_cluster.unmount(own_cluster.mount)

    job = run_function(own_cluster, 2, write_with_prefix, mpi=mpi,
                       env={"WEFT_STORE": own_cluster.store})

    assert job.kinds_of_request == {"datatype_requests"}
    mount = own_cluster.add_mount()
    assert sorted(os.listdir(mount)) == ["file", "striped"]
    assert (mount / "file").read_bytes() == b"01" * 4
    assert stat.S_IMODE((mount / "file").stat().st_mode) == 0o640


def open_without_a_store(mpi):
    try:
        open_file("weft:/file")
    except MPI.Exception as error:
        assert error.Get_error_class() == MPI.ERR_IO
        assert "WEFT_STORE" in str(error) or mpi.abi == "mpich"  # which may drop added texts


@with_component
def test_a_prefixed_name_without_a_store_says_what_is_missing(cluster, mpi):
    job = run_function(cluster, 2, open_without_a_store, mpi, mpi=mpi, env={"WEFT_STORE": None})

    assert ["WEFT_STORE" in call.error for call in job.calls] == [True, True]


def use_as_nobody(folder, key):
    open_file(folder / "shared").Close()  # loads the driver while its folder can be read
    os.setgroups([])
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    assert not os.access(key, os.R_OK, effective_ids=True)

    write_columns(folder / "shared", MPI.MODE_RDWR)
    write_columns(folder / "write-only", MPI.MODE_WRONLY)
    with opened(folder / "read-only", MPI.MODE_RDONLY) as file:
        data = bytearray(2)
        file.Set_atomicity(True)
        file.Read_ordered(data)
        assert data == [b"ab", b"cd"][WORLD.rank]
        assert error_of(file.Write, b"x") == MPI.ERR_READ_ONLY
    with opened(folder / "write-only", MPI.MODE_WRONLY, {"romio_pvfs2_posix_write": "enable"}) as f:
        f.Set_view(8 + WORLD.rank, MPI.BYTE, spaced(MPI.BYTE, 2))
        assert count_of(f.Write, b"pq") == 2
    for name, amode in [("read-only", MPI.MODE_RDWR), ("read-only", MPI.MODE_WRONLY),
                        ("write-only", MPI.MODE_RDONLY), ("write-only", MPI.MODE_RDWR),
                        ("new", CREATE)]:
        assert error_of(open_file, folder / name, amode) == MPI.ERR_ACCESS
    assert error_of(MPI.File.Delete, str(folder / "shared")) == MPI.ERR_ACCESS
    assert error_of(open_file, "weft:/file") == MPI.ERR_ACCESS
    os.seteuid(0)


def test_a_user_without_the_key_gets_the_native_path_with_the_files_rights(cluster, directory, mpi):
    folder = cluster.seen_from(cluster.add_mount("allow_other"), directory)
    for name, mode in {"shared": 0o666, "read-only": 0o644, "write-only": 0o622}.items():
        (folder / name).write_bytes(b"abcd")
        (folder / name).chmod(mode)

    job = run_function(cluster, 2, use_as_nobody, folder, cluster.store / "key", mpi=mpi,
                       env={"WEFT_STORE": cluster.store})

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] == 4
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        "shared": b"01" * 4, "read-only": b"abcd", "write-only": b"01" * 4 + b"ppqq"}


def make_traced_calls(path):
    put(path, b"")
    with opened(path) as file:
        file.Write_at(0, numpy.zeros(2 * MIB, "u1"))
        file.Set_view(0, MPI.BYTE, spaced(MPI.BYTE, 2))
        file.Iread(bytearray(100)).Wait()
        error_of(file.Seek, -1)


def test_the_trace_shows_each_call_with_its_path_and_requests(cluster, directory, mpi):
    path = directory / 'a "b"\n\x1b'

    job = run_function(cluster, 1, make_traced_calls, path, mpi=mpi)
    silent = run_function(cluster, 1, make_traced_calls, path, mpi=mpi, env={"WEFT_TRACE": None})

    assert [(call.name, call.path, call.requests, call.bytes) for call in job.calls] == [
        ("MPI_File_open", "none", 0, 0), ("MPI_File_write_at", "contiguous", 2, 2 * MIB),
        ("MPI_File_set_view", "none", 0, 0), ("MPI_File_iread", "datatype", 1, 100),
        ("MPI_File_seek", "none", 0, 0), ("MPI_File_close", "none", 0, 0)]
    assert {call.file for call in job.calls} == {rf"{directory}/a \x22b\x22\x0a\x1b"}
    assert "negative" in job.calls[4].error
    assert silent.calls == [] and silent.counts["datatype_requests"] == 1


@on_ranks(1)
def test_an_open_file_holds_no_name_that_another_job_could_meet(path):
    with opened(path):
        inodes = {int(line.split()[4]) for line in open("/proc/self/maps")
                  if "/dev/shm/sem." in line}
        assert [entry.name for entry in os.scandir("/dev/shm") if entry.inode() in inodes] == []


def write_by_romios_prefix(folder):
    os.chdir(folder)
    with opened("ufs:file") as file:
        file.Write_at(0, b"abc")


def test_a_name_with_a_prefix_of_romios_is_left_to_it(cluster, directory):
    run_function(cluster, 1, write_by_romios_prefix, directory, mpi=MPICH)
    assert {path.name: path.read_bytes() for path in directory.iterdir()} == {"file": b"abc"}
