"""HDF5, ADIOS 1, PnetCDF and Fortran programs, built as for any file system."""
import numpy
import pytest
from harness.mpi import MPIS, OPEN_MPI
from harness.programs import run
from harness.tree import SOURCE
from mpi_jobs import run_program, under

DEBIANS = [mpi for mpi in MPIS if not mpi.prefix]


def others_with(header):
    return [mpi for mpi in MPIS if mpi.prefix and (mpi.prefix / "include" / header).exists()]


def hdf5_flags(mpi):
    if mpi.prefix:
        return ["-lhdf5"]
    return run("pkg-config", "--cflags", "--libs", f"hdf5-{mpi}").stdout.split()


def adios_program(mpi):
    # adios_config names libraries that Debian does not install. Its parallel netCDF would bring
    # Open MPI along, and only a method that is not used here calls it.
    return mpi.compile(
        "tests/mpiio/genarray.c", f"-l:adios/{mpi}/libadios.a", *hdf5_flags(mpi), "-lhdf5_hl",
        "-lz", "-l:libbz2.so.1", "-lsz", "-l:liblz4.so.1", "-l:libblosc.so.1", "-lm", "-no-pie",
        "-Wl,--unresolved-symbols=ignore-in-object-files")


def listing(path):
    """Without the timings that ADIOS stores about itself."""
    lines = run("bpls", "--long", "--attrs", path).stdout.splitlines()
    return "\n".join(line for line in lines if "/__adios__/" not in line)


def dump(path, variable):
    text = run("bpls", "--dump", "--noindex", path, variable).stdout
    return [int(word) for line in text.splitlines() if not line.startswith(";")
            for word in line.split()]


@under(DEBIANS)
@pytest.mark.parametrize("method, parameters", [
    ("MPI", ""), ("MPI_LUSTRE", "stripe_count=16,stripe_size=1048576")])
def test_adios_writes_global_arrays_that_bpls_reads(mpi, cluster, directory, tmp_path, method,
                                                    parameters):
    settings = tmp_path / "genarray.xml"
    settings.write_text((SOURCE / "tests/mpiio/genarray.xml").read_text()
                        .replace("@METHOD@", method).replace("@PARAMETERS@", parameters))
    local, path = tmp_path / "file.bp", directory / "file.bp"
    run_program(cluster, 4, adios_program(mpi), settings, local, mpi=mpi, driver=False)

    job = run_program(cluster, 4, adios_program(mpi), settings, path, mpi=mpi)

    job.assert_written_by_driver()
    for variable, planes in {"plane": 1, "history": 3, "volume": 4}.items():
        assert dump(path, variable) == list(range(planes * 60 * 100)), variable
    assert "each cell holds its index" in listing(path) == listing(local)


@under(DEBIANS + others_with("hdf5.h"))
def test_hdf5_writes_a_checkpoint_that_it_verifies_without_the_driver(mpi, cluster, directory,
                                                                      tmp_path):
    program = mpi.compile("docs/examples/checkpoint.c", *hdf5_flags(mpi))
    (tmp_path / "input").write_text("3\n")

    def run_job(action, **options):
        return run_program(cluster, 2, program, action, tmp_path / "input", directory / "file.h5",
                           mpi=mpi, **options)

    job = run_job("write")

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] >= 6
    assert "Verified 3 fields" in run_job("read", driver=False).output
    assert sum(call.bytes for call in run_job("read").transfers) >= 6 << 20


# Debian builds it for Open MPI alone.
@under([mpi for mpi in MPIS if mpi is OPEN_MPI] + others_with("pnetcdf.h"))
def test_pnetcdf_replaces_a_file_and_writes_the_same_bytes_as_on_a_local_disk(mpi, cluster,
                                                                              directory, tmp_path):
    program = mpi.compile("tests/mpiio/netcdf_records.c", "-lpnetcdf")
    run_program(cluster, 3, program, tmp_path / "file.nc", mpi=mpi, driver=False)
    (directory / "file.nc").write_bytes(b"old" * 1_000_000)

    job = run_program(cluster, 3, program, directory / "file.nc", mpi=mpi)

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] >= 6
    assert (directory / "file.nc").read_bytes() == (tmp_path / "file.nc").read_bytes()


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_a_fortran_program_takes_the_native_path(mpi, cluster, directory, tmp_path, binding):
    run(mpi.fortran, f"-D{binding}", "-fallow-argument-mismatch", "-o", "columns",
        SOURCE / "tests/mpiio/columns.F90", cwd=tmp_path, env=mpi.env)

    job = run_program(cluster, 3, tmp_path / "columns", directory / "file", mpi=mpi)

    job.assert_written_by_driver()
    assert job.kinds_of_request == {"datatype_requests"} and job.counts["datatype_requests"] == 15
    assert (numpy.fromfile(directory / "file") == numpy.arange(3 * 40 * 500)).all()
