"""ADIOS 1, PnetCDF and Fortran programs, built as for any file system."""
import numpy
import pytest
from harness.programs import compile_program, run
from harness.tree import SOURCE
from mpi_jobs import run_program


def adios_program():
    # adios_config names libraries that Debian does not install.
    return compile_program(
        "tests/mpiio/genarray.c", "-l:adios/openmpi/libadios.a",
        *run("pkg-config", "--libs", "hdf5-openmpi").stdout.split(), "-lhdf5_hl",
        "-l:libnetcdf_mpi.so.19", "-lz", "-l:libbz2.so.1", "-lsz", "-l:liblz4.so.1",
        "-l:libblosc.so.1", "-lm", compiler="mpicc")


def listing(path):
    """Without the timings that ADIOS stores about itself."""
    lines = run("bpls", "--long", "--attrs", path).stdout.splitlines()
    return "\n".join(line for line in lines if "/__adios__/" not in line)


def dump(path, variable):
    text = run("bpls", "--dump", "--noindex", path, variable).stdout
    return [int(word) for line in text.splitlines() if not line.startswith(";")
            for word in line.split()]


@pytest.mark.parametrize("method, parameters", [
    ("MPI", ""), ("MPI_LUSTRE", "stripe_count=16,stripe_size=1048576")])
def test_adios_writes_global_arrays_that_bpls_reads(cluster, directory, tmp_path, method,
                                                    parameters):
    settings = tmp_path / "genarray.xml"
    settings.write_text((SOURCE / "tests/mpiio/genarray.xml").read_text()
                        .replace("@METHOD@", method).replace("@PARAMETERS@", parameters))
    local, path = tmp_path / "file.bp", directory / "file.bp"
    run_program(cluster, 4, adios_program(), settings, local, driver=False)

    job = run_program(cluster, 4, adios_program(), settings, path)

    job.assert_written_by_driver()
    for variable, planes in {"plane": 1, "history": 3, "volume": 4}.items():
        assert dump(path, variable) == list(range(planes * 60 * 100)), variable
    assert "each cell holds its index" in listing(path) == listing(local)


def test_pnetcdf_replaces_a_file_and_writes_the_same_bytes_as_on_a_local_disk(cluster, directory,
                                                                              tmp_path):
    program = compile_program("tests/mpiio/netcdf_records.c", "-lpnetcdf", compiler="mpicc")
    run_program(cluster, 3, program, tmp_path / "file.nc", driver=False)
    (directory / "file.nc").write_bytes(b"old" * 1_000_000)

    job = run_program(cluster, 3, program, directory / "file.nc")

    job.assert_written_by_driver()
    assert job.counts["datatype_requests"] >= 6
    assert (directory / "file.nc").read_bytes() == (tmp_path / "file.nc").read_bytes()


def test_a_fortran_program_takes_the_native_path(cluster, directory):
    program = compile_program("tests/mpiio/columns.f90", compiler="mpifort")

    job = run_program(cluster, 3, program, directory / "file")

    assert job.kinds_of_request == {"datatype_requests"} and job.counts["datatype_requests"] == 6
    assert (numpy.fromfile(directory / "file") == numpy.arange(3 * 40 * 500)).all()
